/* One window of a computation, tap by tap. */
#ifndef API_DIAGNOSIS_WINDOW_H
#define API_DIAGNOSIS_WINDOW_H

#include "api/diagnosis/computation.h"

/* Takes the taps that count. A pool's weight is 1. */
typedef void tap_taker(void *context, exact input, exact weight);

/* Walks the op's own window, which leaves out a pointwise stage. The channels are innermost. */
void window_walk(const computation *k, const cell *c, tap_taker *take, void *context);

/* Walks a separable convolution's window, in which a weight is the product of both stages'. */
void window_walk_both_stages(const computation *k, const cell *c, tap_taker *take, void *context);

/* Gives the op's own taps by their offsets, without regard to wrong bounds. */
typedef void tap_visitor(void *context, const sp_tap *tap);
void window_visit(const computation *k, const cell *c, tap_visitor *visit, void *context);

/* The cells of an average's window that are not ignored. */
double window_count_cells(const computation *k, const cell *c);

/* What an average divides this window's sum by. */
double window_divisor(const computation *k, const cell *c);

#endif
