/* Which algorithm runs an op. The first that applies is the fastest; NULL is the reference. */
#include "core/base/arith.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/sweeps.h"

#include <math.h>

/* With more input channels, Winograd's guard would turn away ordinary data. */
enum { MOST_WINOGRAD_CHANNELS = 1280 };

enum { STEPS_PER_WEIGHT = 16 };

static bool suits_winograd(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    /* The transforms cost the same for few channels as for many, and are not exact: whole numbers
     * must stay whole. */
    if (op->kind != SP_CONV || op->rank != 2 || plan->lane_type != SP_FLOAT32 ||
        problem->group_in < 16 || problem->group_out < 16 ||
        problem->group_in > MOST_WINOGRAD_CHANNELS || weights->survey.coarse)
        return false;
    /* Transformed weights must neither overflow nor lose bits as subnormal numbers. */
    if (weights->survey.largest >= 0x1p40 || weights->survey.smallest < 0x1p-110)
        return false;
    int64_t outputs = op->batch, blocks = op->batch, phases = 1;
    for (int i = 0; i < 2; i++) {
        const sp_axis *axis = &op->axes[i];
        int64_t size = problem->geometry.axes[i].output;
        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation > 32)
            return false;
        outputs *= size;
        phases *= axis->dilation;
        blocks = sp_times(blocks, sp_ceil_div(sp_ceil_div(size, axis->dilation), SP_BLOCK_OUT));
    }
    /* The transformed filter is four times the size, and pays only if well-filled blocks share it.
     * With a large filter, the direct method waits on memory too. */
    return blocks >= (problem->geometry.filter_count > SP_LARGE_FILTER ? 4 : 8) &&
           outputs / phases >= 8 * blocks;
}

/* With fewer output channels than lanes, vectors can still run across them, or along a row, which
 * needs its input copied into planes, or along the input channels. The estimates are in cycles per
 * output cell and input channel. */
static const sp_algorithm *select_thin(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int64_t lanes = plan->kernels->lanes, row = problem->geometry.axes[op->rank - 1].output;
    double taps = 1, cells = 1;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        bool transposed = op->kind == SP_CONV_TRANSPOSE;
        taps *= (double)(transposed ? sp_ceil_div(axis->kernel, axis->stride) : axis->kernel);
        cells *= transposed ? 1 : (double)sp_min(axis->kernel, axis->stride);
    }
    bool planar = op->layout == SP_CHANNELS_FIRST;
    double outputs = (double)problem->group_out,
           spare_lanes = (double)sp_round_up(row, lanes) / (double)row;
    double across = 0.6 * taps + (planar ? 0.5 * cells : 0) +
                    (4 + (planar ? outputs : 0)) / (double)problem->group_in;
    double along = (row < 2 * lanes ? 1.2 : 0.8) * taps * outputs * spare_lanes / (double)lanes +
                   (planar ? 0.2 : 0.7) * cells;
    double inputs = (double)problem->group_in, vectors = ceil(inputs / (double)lanes);
    double dots =
        (taps * vectors * (0.45 * outputs + 1.1 * ceil(outputs / SP_DOT_CHANNELS)) + 7 * outputs) /
            inputs +
        0.2 + (planar ? 0.6 * cells : 0);
    if (problem->group_in >= lanes && dots < along && dots < across)
        return &sp_dots;
    return along < across ? &sp_stencils : &sp_dense;
}

static const sp_algorithm *select_conv(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    /* Kernels put 0 in an ignored cell, and 0 x infinity is NaN. */
    bool ignores = op->fill == SP_FILL_IGNORED || op->ceil_mode;
    if ((ignores && !isfinite(weights->survey.largest)) || sp_count_passes(op) > SP_MAX_PASSES)
        return NULL;

    if (suits_winograd(plan, weights))
        return &sp_winograd;

    if (problem->group_in == 1 && problem->group_out == 1)
        return &sp_stencils;
    return problem->group_out < plan->kernels->lanes ? select_thin(plan) : &sp_dense;
}

static const sp_algorithm *select_max_pool(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    bool ordered = sp_dtype_kind(op->dtype) == 'f' &&
                   (op->nan_rule == SP_NAN_IF_FIRST || op->nan_rule == SP_NAN_RESTARTS);
    if (op->index_order == SP_INDEX_NONE && !ordered)
        return &sp_pooling;

    /* A scan numbers its taps in one lane, and takes each for the input cell at its position. */
    int64_t taps = 1;
    for (int i = 0; i < op->rank; i++)
        taps *= op->axes[i].kernel;
    bool countable =
        plan->lane_size >= 4 ? taps <= SP_LONGEST_SCAN : taps < 1 << (8 * plan->lane_size);
    bool in_position = op->index_order == SP_INDEX_NONE || op->fill == SP_FILL_IGNORED;
    return countable && in_position ? &sp_scanning : NULL;
}

/* A float weight of -inf leaves its tap out as surely as a footprint does. */
static const sp_algorithm *select_morphology(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    int64_t channels = problem->op.filter_layout == SP_TAPS_ONLY ? 1 : problem->op.channels;
    int64_t count = problem->geometry.filter_count, taps = count / channels;
    bool has_holes = false, is_footprint = problem->op.rank < 3;
    for (int64_t i = 0; i < count && sp_spend(plan->meter, STEPS_PER_WEIGHT); i++) {
        sp_scalar weight = sp_load(plan->lane_type, weights->filter, i);
        int64_t twin = problem->op.filter_layout == SP_TAPS_FIRST ? i - i % channels : i % taps;
        has_holes |= weight.u != 0;
        is_footprint &= weight.u == sp_load(plan->lane_type, weights->filter, twin).u &&
                        (weight.u == 0 || problem->op.footprint ||
                         (sp_dtype_kind(plan->lane_type) == 'f' && weight.f == -INFINITY));
        if (has_holes && !is_footprint)
            return problem->op.footprint ? NULL : &sp_stencils;
    }
    return has_holes ? &sp_footprints : &sp_pooling;
}

/* Patches are padded before they are widened, so a byte must hold whatever they are padded with. */
static bool can_store(const sp_op *op)
{
    double fill = op->fill_value.f;
    bool sums = op->kind == SP_CONV || op->kind == SP_AVG_POOL;
    return (!op->byte_input && !op->byte_output) ||
           (sums && op->precision == SP_PRECISION_NATIVE && fill >= 0 && fill <= 255 &&
            fill == floor(fill));
}

const sp_algorithm *sp_select(const sp_plan *plan, const sp_weights *weights)
{
    const sp_op *op = &plan->problem.op;
    if (op->precision == SP_PRECISION_EXACT || op->batch == 0 || !can_store(op))
        return NULL;
    switch (op->kind) {
    case SP_CONV:
    case SP_CONV_TRANSPOSE:
        return select_conv(plan, weights);
    case SP_MAX_POOL:
        return select_max_pool(plan);
    case SP_AVG_POOL:
        return &sp_pooling;
    default:
        return select_morphology(plan, weights);
    }
}
