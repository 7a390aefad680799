/* One window of a computation, tap by tap. */
#ifndef API_DIAGNOSIS_WINDOW_H
#define API_DIAGNOSIS_WINDOW_H

#include "api/diagnosis/computation.h"

/* A window's result, without its bias. */
typedef struct estimate {
    exact value;
    double scale;  /* of a sum: the same sum of magnitudes */
    double nearby; /* the largest scale in the block that it may have been computed with */
    double bias;   /* the magnitude of the bias, once a judge has added that */
} estimate;

/* If the inquiry fails, the result means nothing. */
estimate window_trace(const computation *k, const cell *c);

/* Whether the window differs from the op's own, so that only window_trace() can compute it. */
bool window_is_irregular(const computation *k, const cell *c);

/* What an average divides this window's sum by. */
double window_divisor(const computation *k, const cell *c);

/* How far from the true value an honest sum of this window's terms in `type` may drift. */
double window_drift(const computation *k, const cell *c, sp_dtype type);

#endif
