/* The result of one window, from its taps. */
#ifndef API_DIAGNOSIS_ESTIMATE_H
#define API_DIAGNOSIS_ESTIMATE_H

#include "api/diagnosis/window.h"

/* A window's result, without its bias. */
typedef struct estimate {
    exact value;
    double scale;  /* of a sum: the same sum of magnitudes */
    double nearby; /* the largest scale in the block that it may have been computed with */
    double bias;   /* the magnitude of the bias, once a judge has added that */
    /* Of a quantized average. Only estimate_by_tracing() sets them. */
    bool is_traced;
    int64_t cells;
    float dequantized; /* as sp_window_sum has it */
} estimate;

/* If the inquiry fails, the result means nothing. */
estimate estimate_by_tracing(const computation *k, const cell *c);

/* Whether the window differs from the op's own, so that an evaluation does not have its result. */
bool estimate_needs_tracing(const computation *k, const cell *c);

#endif
