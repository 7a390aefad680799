/* What a finished comparison says of each layer. */
#ifndef API_PORTS_VERDICTS_H
#define API_PORTS_VERDICTS_H

#include "api/ports/compare.h"

/* What the nodes of one step came to. */
typedef struct layer_verdict {
    const step *step;
    verdict verdict;
    const finding *shown; /* the gravest, and the last of equals; NULL if there is none */
    cJSON *causes;
} layer_verdict;

typedef struct verdicts {
    const walk *w;
    const drift *drifts;
    layer_verdict *layers; /* the steps that are layers, and the inputs that differ */
    int count;
    int counts[VERDICT_DIFFERS + 1];
    const layer_verdict *first; /* that differs, or NULL */
    bool matches;
} verdicts;

bool verdicts_gather(const walk *w, const drift *drifts, verdicts *out);

/* The ratio of signal to noise in decibels, or NaN if there is none to tell. */
double verdicts_decibels(double rms, const distance *d);

/* Whether the dump was compared with nothing. */
bool verdicts_is_unpaired(const walk *w, const dump *d);

#endif
