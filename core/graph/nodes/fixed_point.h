/* The fixed-point forms of hard swish and softmax that 8-bit runtimes agree on, bit for bit. */
#ifndef SP_GRAPH_FIXED_POINT_H
#define SP_GRAPH_FIXED_POINT_H

#include "samepad/graph.h"

/* What sp_apply_multiplier() gives by SP_ROUND_DOUBLE, without the stages that explain it. */
int64_t sp_fixed_scale(int64_t x, sp_multiplier m);

/* `x` and the result are without their zero points. */
int64_t sp_fixed_hard_swish(int32_t x, float input_scale, float output_scale);

/* exp(-factor x distance) with 31 fraction bits, for each distance from a row's largest byte. */
typedef struct sp_exp_table {
    int32_t entries[256];
} sp_exp_table;

void sp_fill_exp_table(double factor, sp_exp_table *table);

/* An entry as a term of the row's sum, which has 19 fraction bits. */
int64_t sp_softmax_term(int32_t entry);

/* The reciprocal of a row's sum, as the multiplier that turns an entry into 256ths. */
sp_multiplier sp_softmax_multiplier(int64_t sum);

#endif
