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
    /* Of a quantized average. Only window_trace() sets them. */
    bool is_traced;
    int64_t cells;
    float dequantized; /* as sp_window_sum has it */
} estimate;

/* Takes the taps that count. A pool's weight is 1. */
typedef void tap_taker(void *context, exact input, exact weight);

/* Walks the op's own window, which leaves out a pointwise stage. The channels are innermost. */
void window_walk(const computation *k, const cell *c, tap_taker *take, void *context);

/* If the inquiry fails, the result means nothing. */
estimate window_trace(const computation *k, const cell *c);

/* Whether the window differs from the op's own, so that only window_trace() can compute it. */
bool window_is_irregular(const computation *k, const cell *c);

/* The cells of an average's window that are not ignored. */
double window_count_cells(const computation *k, const cell *c);

/* What an average divides this window's sum by. */
double window_divisor(const computation *k, const cell *c);

#endif
