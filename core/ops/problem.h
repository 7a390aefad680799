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

/* The cells that negative padding takes off an axis. */
typedef struct sp_crop {
    int64_t before, after;
} sp_crop;

typedef struct sp_problem {
    /* The op in its simplest form. Every operand has its dtype and layout filled in. An adaptive
     * pool whose windows are all alike is an ordinary pool. The axes, here and in the geometry,
     * are those of the cropped input, so no padding of a forward op is negative. */
    sp_op op;
    const sp_kind_info *kind;
    sp_geometry geometry;
    int64_t group_in, group_out; /* channels per group */
    sp_steps input, output, index;
    sp_crop crops[SP_MAX_RANK];
    int64_t first_input, first_index; /* of the first cell that is not cropped */
    sp_filter_steps filter;
    int64_t filter_taps; /* the product of the kernel's sizes */
    sp_tap_cycle cycles[SP_MAX_RANK];

    sp_dtype value_type; /* what operands and results are rounded to */
    /* The rounding that the input and the filter need beyond their type's own, or
     * SP_PRECISION_NATIVE for none. */
    sp_precision rounding;
    sp_scalar identity; /* the result of a window with no cells */
} sp_problem;

bool sp_problem_init(sp_problem *problem, const sp_op *op, sp_error *error);

/* Refuses a filter that is missing, and a bias that the kind would ignore. */
bool sp_check_weights(const sp_problem *problem, const void *filter, const void *bias,
                      sp_error *error);

/* The op with its crops, from which the problem can be made again. */
sp_op sp_uncropped_op(const sp_problem *problem);

/* Which tap, in row-major order, the filter's element `weight` belongs to. */
static inline int64_t sp_tap_of_weight(const sp_problem *problem, int64_t weight)
{
    if (problem->op.filter_layout == SP_TAPS_FIRST)
        return weight / (problem->geometry.filter_count / problem->filter_taps);
    return weight % problem->filter_taps;
}

/* Element `index` of a tensor that is stored as `operand` says, rounded as the precision asks.
 * `operand` is one of the problem's own. */
sp_scalar sp_load_operand(const sp_problem *problem, const sp_operand *operand, const void *tensor,
                          int64_t index);

#endif
