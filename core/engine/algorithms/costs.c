#include "core/engine/algorithms/costs.h"

#include "core/base/arith.h"
#include "core/engine/tiling/passes.h"

#include <math.h>

sp_window_size sp_measure_window(const sp_problem *problem)
{
    const sp_op *op = &problem->op;
    bool transposed = problem->kind->is_transposed;
    sp_window_size size = {.taps = 1, .new_cells = 1};
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        double taps = (double)(transposed ? sp_ceil_div(axis->kernel, axis->stride) : axis->kernel);
        size.taps *= taps;
        size.new_cells *= transposed ? 1 : (double)sp_min(axis->kernel, axis->stride);
        size.separable_taps += taps;
    }
    size.separable_taps = fmin(size.separable_taps, size.taps);
    return size;
}

bool sp_can_tile_convolution(const sp_plan *plan, const sp_weights *weights)
{
    const sp_op *op = &plan->problem.op;
    /* A patch holds 0 in an ignored cell, and 0 x infinity is NaN. */
    bool ignores_cells = op->fill == SP_FILL_IGNORED || op->ceil_mode;
    if (ignores_cells && !isfinite(weights->stats.largest))
        return false;
    return sp_count_passes(op) <= SP_MAX_PASSES;
}

bool sp_needs_tap_order(const sp_problem *problem)
{
    const sp_op *op = &problem->op;
    if (op->index_order != SP_INDEX_NONE)
        return true;
    if (!problem->kind->takes_nan_rule || sp_dtype_kind(op->dtype) != 'f')
        return false;
    return op->nan_rule == SP_NAN_IF_FIRST || op->nan_rule == SP_NAN_RESTARTS;
}
