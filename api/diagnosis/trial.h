/* Tests a hypothesis: by its shape, then on a few cells, and only then on all of them. */
#ifndef API_TRIAL_H
#define API_TRIAL_H

#include "hypothesis.h"

enum { MOST_PROBES = 24 };

typedef struct trial {
    const call *call;
    const candidate *theirs;
    bool failed; /* for a limit or for memory: the exchange has the error */

    int64_t
        probes[MOST_PROBES]; /* the candidate's cells; the latest to expose a hypothesis is first */
    tensor input[2], filter[2]; /* as given, and widened to int64 once that is needed */
    tensor rearranged, output;
    filter_reading reading; /* of `rearranged` */
} trial;

trial trial_begin(const call *c, const candidate *theirs, const comparison *found);

/* Whether it reproduces the candidate. False from the moment that the trial has failed. */
bool trial_passes(trial *t, const hypothesis *h);

/* Charges `work` to the request, and minds its deadline. */
bool trial_afford(trial *t, double work);

#endif
