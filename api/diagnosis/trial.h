/* Tests a hypothesis: by its shape, then on a few cells, and only then on all of them. */
#ifndef API_DIAGNOSIS_TRIAL_H
#define API_DIAGNOSIS_TRIAL_H

#include "api/diagnosis/causes.h"

enum { MOST_PROBES = 24 };

typedef struct trial {
    inquiry *inquiry;
    /* Offsets into the candidate. The latest to expose a hypothesis is first. */
    int64_t probes[MOST_PROBES];
    double slack; /* how far rounding to whole numbers may have moved the candidate's values */
} trial;

typedef enum outcome {
    TRIAL_MISFITS, /* it gives another shape */
    TRIAL_FAILS,
    TRIAL_NEARS, /* it fails, but might pass at a lower precision */
    TRIAL_PASSES,
} outcome;

/* The candidate must not be empty. */
trial trial_begin(const variants *v);

/* Nothing passes once the inquiry is over. */
outcome trial_run(trial *t, const hypothesis *h);

#endif
