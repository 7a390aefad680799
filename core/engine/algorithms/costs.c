#include "core/engine/algorithms/costs.h"

#include "core/base/arith.h"
#include "core/engine/tiling/lanes.h"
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

/* Measured, in cycles. */
#define CYCLES_PER_COPIED_CELL 0.15
#define CYCLES_PER_COPIED_ROW 8.0
#define CYCLES_PER_SHORT_RUN 2.5
#define CYCLES_PER_TRANSPOSED_CELL 0.6
#define CYCLES_PER_SCATTERED_CELL 1.0
enum { SHORT_ROW = 16 }; /* too few cells for a shuffle */

double sp_cost_of_planar_patch(const sp_problem *problem)
{
    bool is_planar = problem->op.input.layout == SP_CHANNELS_FIRST || problem->op.channels == 1;
    double per_cell = is_planar ? CYCLES_PER_COPIED_CELL : CYCLES_PER_TRANSPOSED_CELL;
    int64_t widest_shuffle = is_planar ? 2 : 1; /* a longer stride is gathered cell by cell */
    int64_t stride =
        problem->kind->is_transposed ? 1 : problem->op.axes[problem->op.rank - 1].stride;
    if (stride > widest_shuffle || (stride > 1 && sp_outputs_in_row(problem) <= SHORT_ROW))
        per_cell = CYCLES_PER_SCATTERED_CELL;
    if (is_planar)
        per_cell += CYCLES_PER_COPIED_ROW / (double)(sp_outputs_in_row(problem) * stride);
    return per_cell * sp_measure_window(problem).new_cells;
}

double sp_cost_of_planar_canvas(const sp_problem *problem)
{
    double per_cell =
        problem->op.output.layout == SP_CHANNELS_FIRST ? 0 : CYCLES_PER_TRANSPOSED_CELL;
    if (problem->kind->is_transposed && problem->op.axes[problem->op.rank - 1].stride > 1)
        per_cell = CYCLES_PER_SCATTERED_CELL;
    return per_cell * (double)problem->group_out / (double)problem->group_in;
}

/* Measured, in cycles for one vector. */
#define CYCLES_PER_COPY 3.0
#define CYCLES_PER_TRANSPOSE 4.0
#define CYCLES_PER_NARROW_TRANSPOSE 24.0 /* of 8 or 16 bits, in small squares */

double sp_cost_of_lane_patch(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    int64_t lanes = plan->kernels->lanes, stride = op->axes[op->rank - 1].stride;
    double vectors = sp_measure_window(&plan->problem).new_cells;
    if (op->input.layout == SP_CHANNELS_LAST && op->channels >= lanes)
        return op->channels % lanes == 0 ? 0 : vectors * CYCLES_PER_COPY;
    if (op->input.layout == SP_CHANNELS_FIRST && !sp_prefers_planes(plan))
        return (vectors + 1) *
               (plan->lane_size < 4 ? CYCLES_PER_NARROW_TRANSPOSE : CYCLES_PER_TRANSPOSE);
    /* A longer stride, or a row too short for a shuffle, is gathered cell by cell. */
    int64_t cell = op->input.layout == SP_CHANNELS_LAST ? op->channels : 1;
    bool is_shuffled = stride <= 3 && cell == 1 && sp_outputs_in_row(&plan->problem) > lanes;
    if (stride == 1 || is_shuffled)
        return vectors * CYCLES_PER_COPY;
    double per_cell = cell == 1 ? CYCLES_PER_SCATTERED_CELL : CYCLES_PER_SHORT_RUN;
    return vectors * (CYCLES_PER_COPY + per_cell * (double)lanes / (double)cell);
}

enum { ELEMENTS_PER_PASS = 32 };

bool sp_can_tile_convolution(const sp_plan *plan, const sp_weights *weights)
{
    const sp_op *op = &plan->problem.op;
    /* A patch holds 0 in an ignored cell, and 0 x infinity is NaN. */
    bool ignores_cells = op->fill == SP_FILL_IGNORED || op->ceil_mode;
    if (ignores_cells && !isfinite(weights->stats.largest))
        return false;
    /* A pass pays for itself if it has a few weights or outputs. */
    const sp_geometry *geometry = &plan->problem.geometry;
    int64_t paid_for = (geometry->filter_count + geometry->output_count) / ELEMENTS_PER_PASS;
    return sp_count_passes(op) <= SP_MAX_PASSES + paid_for;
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
