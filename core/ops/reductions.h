/* How each kind of op combines the terms of one window. This is the reference's arithmetic. */
#ifndef SP_REDUCTIONS_H
#define SP_REDUCTIONS_H

#include "samepad/op.h"

/* One output's result so far. Sums are kept in float64. */
typedef struct sp_accumulator {
    const sp_op *op;
    sp_dtype type; /* that the terms were rounded to */
    sp_scalar result;
    int64_t cells; /* how many cells of the window came before this one */
    int64_t index; /* of the maximum */
    /* Of a quantized op, whose `result` is an integer. */
    int32_t filter_zero_point;
    float dequantized; /* the sum of the real values */
} sp_accumulator;

/* One channel of one cell of a window. */
typedef struct sp_term {
    sp_scalar input, weight;
    int64_t index; /* of the input cell, or -1 for constant padding */
} sp_term;

typedef void sp_reducer(sp_accumulator *accumulator, sp_term term);

sp_reducer sp_add_product, sp_add_input, sp_keep_maximum, sp_dilate_term, sp_erode_term;
sp_reducer sp_add_power, sp_keep_last, sp_add_quantized_product, sp_add_quantized_input;

/* Turns the sum of all the cells into their average. */
void sp_divide_sum(sp_accumulator *accumulator);

/* Turns the sum of the cells' powers into their norm. */
void sp_take_root(sp_accumulator *accumulator);

/* Whether a > b in the type. It is false if either is NaN. */
bool sp_is_greater(sp_dtype type, sp_scalar a, sp_scalar b);

/* These round or wrap the result to the type. */
sp_scalar sp_scalar_add(sp_dtype type, sp_scalar a, sp_scalar b);
sp_scalar sp_scalar_subtract(sp_dtype type, sp_scalar a, sp_scalar b);

#endif
