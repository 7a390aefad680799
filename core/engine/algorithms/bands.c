/* Depthwise convolution of planes by a small filter of stride 1. A stencil needs a padded copy of
 * each plane, which takes as long as the arithmetic does. This reads the planes in place. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/dense.h"
#include "core/engine/tiling/lanes.h"
#include "core/kernels/box.h"

#include <math.h>

enum {
    WIDEST_FILTER = 9,
    LEAST_WIDTH = 16,       /* a row must be longer than its padding, and fill any vector */
    TILE_BYTES = 512 << 10, /* measured, like the next two */
    LEAST_TILE_BANDS = 2,
    LEAST_TILE_WIDTH = 2048,
    SPARE_ROWS = 3,
};

typedef struct bands_state {
    sp_dense_state dense; /* for the packed filter; it must come first */
    size_t spare;         /* an offset into scratch memory */
} bands_state;

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    pass->planar = pass->contiguous_rows = pass->keeps_strides = true;
    pass->may_omit_padding = plan->padding_has_no_effect;
    pass->min_width = LEAST_WIDTH;
    sp_tiling tiling = {.bytes = TILE_BYTES,
                        .align[SP_Y] = SP_BAND_ROWS,
                        .align[SP_X] = LEAST_WIDTH,
                        .least[SP_Y] = LEAST_TILE_BANDS * SP_BAND_ROWS,
                        .least[SP_X] = LEAST_TILE_WIDTH,
                        .work = (double)(sp_pass_taps(pass) * plan->lane_size) / 4};
    sp_cut(plan, pass, &tiling);
    bands_state *state = pass->state;
    state->spare = sp_reserve(pass, SPARE_ROWS * sp_largest_row(plan, pass), plan->lane_size);
    state->dense.bias = weights->bias; /* the plan's own copy */
    return sp_pack_by_output(plan, pass, weights, SP_CHANNELS_FIRST);
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const bands_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    sp_band_filter filter = {.y = sp_describe_axis(tile, &patch, SP_Y),
                             .x = sp_describe_axis(tile, &patch, SP_X),
                             .spare = {tile->scratch + state->spare, patch.tracks[SP_X].length}};
    filter.x.outputs = canvas.size[SP_X];
    int64_t size = plan->lane_size, taps = sp_pass_taps(tile->pass), images = canvas.size[SP_Z];
    int64_t steps = filter.y.outputs * filter.x.outputs * (1 + taps / plan->kernels->lanes);
    sp_copy_run(tile->meter, plan->kernels, size, filter.spare.data, NULL, filter.spare.row);
    for (int64_t slice = 0; slice < sp_count_slices(tile, &canvas); slice++) {
        int64_t channel = tile->first[SP_GROUP] + slice / images;
        filter.in = sp_slice(tile, &patch.view, images, slice);
        filter.out = sp_slice(tile, &canvas, images, slice);
        filter.weights = (const char *)state->dense.weights + channel * taps * size;
        filter.bias = (const char *)state->dense.bias + channel * size;
        if (!sp_spend(tile->meter, steps))
            return;
        plan->kernels->convolve_bands(&filter);
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_axis *y = &problem->op.axes[0], *x = y + 1;
    const sp_extent *extents = problem->geometry.axes;
    if (problem->op.rank != 2 || problem->group_in > 1 || problem->group_out > 1)
        return false;
    if (sp_max(y->stride, x->stride) > 1 || sp_max(y->dilation, x->dilation) > 1)
        return false;
    if (y->kernel < 2 || y->kernel > SP_TALLEST_BAND_FILTER || x->kernel > WIDEST_FILTER)
        return false;
    if (extents[0].output < SP_BAND_ROWS ||
        sp_max(extents[1].before, extents[1].after) >= x->kernel)
        return false;
    return sp_can_tile_convolution(plan, weights);
}

/* Measured, in cycles for one vector. */
#define CYCLES_PER_PRODUCT 0.6

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    int64_t row = problem->geometry.axes[1].output;
    bool is_planar = problem->op.input.layout == SP_CHANNELS_FIRST || problem->op.channels == 1;
    if (!is_planar || row < LEAST_WIDTH)
        return INFINITY;
    double vectors = (double)sp_ceil_div(row, plan->kernels->lanes) / (double)row;
    return CYCLES_PER_PRODUCT * (double)problem->filter_taps * vectors;
}

const sp_algorithm sp_bands = {
    .name = "bands",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(bands_state),
    .lower = sp_lower_with_all_taps,
    .prepare = prepare,
    .run = run,
};
