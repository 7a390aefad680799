/* Seeded random quantized ops, with their tensors. */
#ifndef TESTS_QUANTIZED_DRAW_H
#define TESTS_QUANTIZED_DRAW_H

#include "draw.h"

sp_rounding draw_quantized_rule(rng *r, sp_kind of);

/* It owns its tensors, and the arrays of its op's quantization. */
typedef struct quantized_trial {
    sp_op op;
    void *input, *filter, *bias;
} quantized_trial;

/* Gives a valid op of any type a quantization. Most outputs then fall within the output's range,
 * and some trials aim at ties, saturation or sums that wrap. */
quantized_trial draw_quantized(rng *r, sp_op op);
void discard_quantized(quantized_trial *t);

#endif
