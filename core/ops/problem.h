/* A problem is a valid op together with all that follows from it, such as where its elements lie.
 */
#ifndef SP_PROBLEM_H
#define SP_PROBLEM_H

#include "core/ops/kinds.h"

/* Distances between neighbours, in elements. */
typedef struct sp_steps {
    int64_t batch, channel, axes[SP_MAX_RANK];
} sp_steps;

/* `in` and `out` count channels within a group. Erosion's reversal is in `first` and `axes`. */
typedef struct sp_filter_steps {
    int64_t first, group, in, out, axes[SP_MAX_RANK];
} sp_filter_steps;

/* In a transposed convolution, the taps that reach one output lie `period` apart. Tap number
 * `inverse` is the first that lies `unit` cells past a multiple of the stride. */
typedef struct sp_tap_cycle {
    int64_t unit, period, inverse;
} sp_tap_cycle;

typedef struct sp_problem {
    sp_op op; /* every operand has its dtype and layout filled in */
    const sp_kind_info *kind;
    sp_geometry geometry;
    int64_t group_in, group_out; /* channels per group */
    sp_steps input, output, index;
    sp_filter_steps filter;
    sp_tap_cycle cycles[SP_MAX_RANK];

    sp_dtype value_type; /* what operands and results are rounded to */
    sp_scalar identity;  /* the result of a window with no cells */
} sp_problem;

bool sp_problem_init(sp_problem *problem, const sp_op *op, sp_error *error);

/* Element `index` of a tensor that is stored as `operand` says, rounded to the value_type. */
sp_scalar sp_load_operand(const sp_problem *problem, const sp_operand *operand, const void *tensor,
                          int64_t index);

#endif
