/* Weighted windows with few channels per group: depthwise and thin convolutions, dilation and
 * erosion. */
#include "core/engine/algorithms/stencils.h"

#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/sweeps.h"
#include "core/kernels/box.h"

#include <math.h>

enum { STEPS_PER_TAP = 64 };

/* How many weights each tap has in the packed filter of one output plane, or of all channels. */
static int64_t weight_step(const sp_plan *plan, const sp_pass *pass)
{
    return pass->planar ? 1 : pass->min_width * plan->problem.op.channels;
}

/* Planar: [output channel][input channel][z][x][y]. Otherwise [z][x][y][cell][channel], repeated
 * for as many cells as make whole vectors. */
static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *z = &pass->lines[SP_Z], *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t step = weight_step(plan, pass), size = plan->lane_size;
    int64_t channels = problem->geometry.out_channels, repeats = pass->planar ? 1 : pass->min_width;
    int64_t per_output = problem->group_in * sp_pass_taps(pass);
    int64_t channel_step = pass->planar ? per_output : 1;

    void *packed = sp_plan_allocate(plan, sp_times(per_output, channels * repeats), size);
    void *bias = sp_plan_allocate(plan, channels * repeats, size);
    if (!packed || !bias)
        return false;
    const sp_span spans[] = {
        {repeats, channels, 0},
        {problem->geometry.groups, problem->group_out * channel_step, problem->filter.group},
        {problem->group_out, channel_step, problem->filter.out},
        {problem->group_in, sp_pass_taps(pass), problem->filter.in},
        {z->taps, x->taps * y->taps * step, z->filter_step},
        {x->taps, y->taps * step, x->filter_step},
        {y->taps, step, y->filter_step},
    };
    sp_copy_box(plan->meter, plan->kernels, size, packed,
                (const char *)weights->filter + pass->filter_offset * size, spans, 7);
    if (weights->bias)
        sp_copy_box(plan->meter, plan->kernels, size, bias, weights->bias,
                    (sp_span[]){{repeats, channels, 0}, {channels, 1, 1}}, 2);
    sp_stencil_state *state = pass->state;
    state->weights = packed;
    state->bias = bias;
    return true;
}

static bool list_taken_taps(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_stencil_state *state = pass->state;
    int64_t height = pass->lines[SP_Y].taps, width = pass->lines[SP_X].taps;
    state->taps = sp_plan_allocate(plan, sp_pass_taps(pass), sizeof *state->taps);
    if (!state->taps)
        return false;
    for (int64_t i = 0; i < sp_pass_taps(pass) && sp_spend(plan->meter, STEPS_PER_TAP); i++) {
        int64_t *tap = state->taps[state->tap_count];
        tap[SP_Z] = i / width / height;
        tap[SP_Y] = i / width % height;
        tap[SP_X] = i % width;
        state->tap_count += sp_takes_tap(plan, pass, weights, tap);
    }
    return !plan->meter->stopped;
}

/* Planar: [channel][tap]. Otherwise [tap][cell][channel], as for pack(). */
static bool pack_taken_taps(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_stencil_state *state = pass->state;
    int64_t step = weight_step(plan, pass), size = plan->lane_size;
    int64_t channels = plan->problem.op.channels, repeats = pass->planar ? 1 : pass->min_width;
    char *packed = sp_plan_allocate(plan, sp_times(state->tap_count, channels * repeats), size);
    if (!packed)
        return false;
    const sp_span spans[] = {
        {repeats, channels, 0},
        {channels, pass->planar ? state->tap_count : 1, plan->problem.filter.group}};
    for (int64_t i = 0; i < state->tap_count && sp_spend(plan->meter, STEPS_PER_TAP); i++)
        sp_copy_box(plan->meter, plan->kernels, size, packed + i * step * size,
                    (const char *)weights->filter + sp_weight_of_tap(pass, state->taps[i]) * size,
                    spans, 2);
    state->weights = state->bias = packed; /* no bias is read, but its pointer is stepped along */
    return true;
}

static bool prepare_long_window(sp_plan *plan, sp_pass *pass)
{
    sp_reserve_totals(plan, pass);
    int64_t count = weight_step(plan, pass);
    void *zeros = sp_plan_allocate(plan, count, plan->lane_size);
    if (!zeros)
        return false;
    sp_stencil_state *state = pass->state;
    state->zeros = zeros;
    return sp_copy_run(plan->meter, plan->kernels, plan->lane_size, zeros, NULL, count);
}

bool sp_stencil_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_stencil_state *state = pass->state;
    int64_t taps = state->taps ? state->tap_count : plan->problem.group_in * sp_pass_taps(pass);
    int64_t columns = state->taps ? taps : taps / pass->lines[SP_Y].taps;
    pass->slots.offsets = sp_reserve(pass, columns, sizeof(int64_t));
    if (taps > SP_LONGEST_SUM && !prepare_long_window(plan, pass))
        return false;
    return state->taps ? pack_taken_taps(plan, pass, weights) : pack(plan, pass, weights);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    bool is_morphology = !problem->kind->is_convolution;
    /* An ignored cell must never win. A NaN does not, whatever is added to it. Integers need a
     * mask. */
    if (is_morphology && sp_dtype_kind(plan->lane_type) == 'f')
        plan->ignored.f = NAN;
    else
        pass->masked = is_morphology;

    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    int64_t taps = problem->group_in * sp_pass_taps(pass);
    if (weights->leaves_taps_out) {
        if (!list_taken_taps(plan, pass, weights))
            return false;
        taps = ((const sp_stencil_state *)pass->state)->tap_count;
    }
    tiling.work = (double)taps * (is_morphology ? 2 : 1.5) * (double)plan->lane_size / 4;
    sp_cut(plan, pass, &tiling);
    return sp_stencil_pack(plan, pass, weights);
}

/* Lists the top tap of each column, in the order of the packed filter. */
static int64_t list_columns(const sp_tile *tile, const sp_patch *patch, int64_t *offsets)
{
    const sp_line *lines = tile->pass->lines;
    return sp_patch_terms(tile, patch, (int64_t[]){lines[SP_Z].taps, 1, lines[SP_X].taps}, offsets);
}

static int64_t list_single_taps(const sp_tile *tile, const sp_patch *patch, int64_t *offsets)
{
    const sp_stencil_state *state = tile->pass->state;
    for (int64_t i = 0; i < state->tap_count && sp_spend(tile->meter, SP_STEPS_PER_OFFSET); i++) {
        offsets[i] = 0;
        for (int axis = SP_Z; axis <= SP_X; axis++)
            offsets[i] +=
                sp_track_tap(&patch->tracks[axis], state->taps[i][axis]) * patch->view.step[axis];
    }
    return state->tap_count;
}

enum { SEGMENTS = 6, LEAST_SEGMENT = 4, LEAST_SLIDING_TAPS = 5 };

/* Whether the sweep is one long row of cells, under a window of adjacent taps along it. */
static bool slides_along_one_row(const sp_tile *tile, const sp_stencil *s)
{
    const sp_stencil_state *state = tile->pass->state;
    int64_t taps = tile->pass->lines[SP_X].taps;
    if (s->sweep.rows > 1 || s->sweep.cells < SEGMENTS * LEAST_SEGMENT)
        return false;
    if (taps < LEAST_SLIDING_TAPS || taps > SP_LONGEST_SUM || s->sweep.count * s->height != taps)
        return false;
    if (tile->pass->contiguous_rows || s->sweep.mask || state->taps)
        return false;
    return s->height == 1 && s->sweep.offsets[1] - s->sweep.offsets[0] == s->sweep.in.cell;
}

/* The kernel reuses a loaded vector only between rows. So such a row is presented as a few columns:
 * its segments, side by side. They may overlap. */
static void sweep_upright(const sp_tile *tile, const sp_stencil *row)
{
    const sp_grid in = row->sweep.in, out = row->sweep.out;
    int64_t segment = row->sweep.cells / SEGMENTS;
    sp_stencil upright = *row;
    upright.sweep.in = (sp_grid){in.data, in.cell, segment * in.cell};
    upright.sweep.out = (sp_grid){out.data, out.cell, segment * out.cell};
    upright.sweep.rows = row->sweep.cells - (SEGMENTS - 1) * segment;
    upright.sweep.cells = SEGMENTS;
    upright.sweep.count = 1;
    upright.height = row->sweep.count;
    upright.tap_row = in.cell;
    sp_run_stencil(tile, &upright, NULL);
}

/* The kernel treats min_width cells as one. If the row is no multiple of that, a second call
 * computes its last min_width cells, overlapping the first call. */
void sp_stencil_sweep(const sp_tile *tile, sp_stencil *stencil, sp_grid in, sp_grid out,
                      int64_t width, const char *mask)
{
    int64_t unit = tile->pass->min_width, size = tile->plan->lane_size;
    int64_t whole = width / unit;
    for (int part = 0; part < (whole * unit < width ? 2 : 1); part++) {
        int64_t first = part ? width - unit : 0;
        char *start = (char *)in.data + first * in.cell * size;
        stencil->sweep.in = (sp_grid){start, in.row, in.cell * unit};
        stencil->sweep.out =
            (sp_grid){(char *)out.data + first * out.cell * size, out.row, out.cell * unit};
        stencil->sweep.mask = mask ? mask + (start - (char *)in.data) : NULL;
        stencil->sweep.cells = part ? 1 : whole;
        const sp_stencil_state *state = tile->pass->state;
        if (slides_along_one_row(tile, stencil))
            sweep_upright(tile, stencil);
        else
            sp_run_stencil(tile, stencil, state->zeros);
    }
}

static const sp_stencil_op stencil_ops[] = {[SP_WINDOW_SUM] = SP_MULTIPLY_ADD,
                                            [SP_WINDOW_MAX] = SP_ADD_MAX,
                                            [SP_WINDOW_MIN] = SP_SUBTRACT_MIN};

void sp_stencil_compute(const sp_tile *tile, const sp_patch *patch, const sp_view *in,
                        const sp_view *out, int64_t channel, const sp_epilogue *clip)
{
    const sp_plan *plan = tile->plan;
    const sp_problem *problem = &plan->problem;
    const sp_pass *pass = tile->pass;
    const sp_stencil_state *state = pass->state;
    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);

    sp_stencil stencil = {
        .sweep = {.rows = out->size[SP_Y],
                  .length = pass->min_width * (pass->planar ? 1 : out->channels),
                  .offsets = offsets,
                  .count = state->taps ? list_single_taps(tile, patch, offsets)
                                       : list_columns(tile, patch, offsets),
                  .start = problem->identity},
        .op = stencil_ops[problem->kind->reduction],
        .height = state->taps ? 1 : pass->lines[SP_Y].taps,
        .tap_row = patch->tracks[SP_Y].per_tap * patch->view.step[SP_Y],
        .weight_step = weight_step(plan, pass),
        .clip = clip,
    };
    int64_t channel_weights = pass->planar ? stencil.sweep.count * stencil.height : 1;
    int64_t depth = out->size[SP_Z], planes = pass->planar ? out->channels : 1;
    for (int64_t plane = 0; plane < planes && !tile->meter->stopped; plane++) {
        int64_t source = plane / problem->group_out * problem->group_in;
        stencil.weights =
            (const char *)state->weights + (channel + plane) * channel_weights * plan->lane_size;
        stencil.bias = (const char *)state->bias + (channel + plane) * plan->lane_size;
        for (int64_t z = 0; z < depth; z++) {
            sp_grid from = sp_slice(tile, in, depth, source * depth + z);
            const char *mask =
                patch->mask ? patch->mask + ((char *)from.data - patch->view.data) : NULL;
            sp_stencil_sweep(tile, &stencil, from, sp_slice(tile, out, depth, plane * depth + z),
                             out->size[SP_X], mask);
        }
    }
}

static void run(const sp_tile *tile)
{
    sp_patch patch = sp_patch_open(tile);
    sp_view in = sp_patch_by_output(&patch), canvas = sp_canvas_open(tile);
    sp_stencil_compute(tile, &patch, &in, &canvas,
                       tile->first[SP_GROUP] * tile->plan->problem.group_out,
                       sp_is_output(tile, &canvas) ? tile->epilogue : NULL);
    sp_canvas_close(tile, &canvas);
}

static bool takes_epilogue(const sp_tile *tile, const sp_epilogue *epilogue)
{
    const sp_stencil_state *state = tile->pass->state;
    bool is_summed_in_parts = state->zeros != NULL;
    if (!tile->plan->problem.kind->is_convolution || is_summed_in_parts)
        return false;
    return epilogue->clips && !epilogue->other;
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    if (plan->problem.kind->is_convolution)
        return sp_can_tile_convolution(plan, weights);
    if (!weights->leaves_taps_out)
        return !weights->is_flat; /* the pooling algorithm needs no sums */
    /* All channels must use the same taps, and one with a weight shows that there is any. */
    return weights->takes_tap && !weights->is_footprint;
}

/* Measured, in cycles. */
#define CYCLES_PER_PRODUCT 0.8 /* of two vectors */
#define CYCLES_PER_SHORT_ROW_PRODUCT 1.2
#define CYCLES_PER_LONE_PRODUCT 1.3 /* whose load serves no other row */

double sp_stencil_cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    sp_window_size window = sp_measure_window(problem);
    int64_t lanes = plan->kernels->lanes, row = sp_outputs_in_row(problem);
    if (!problem->kind->is_convolution) /* a sum and a comparison for each tap */
        return 2 * window.taps / (double)lanes;
    const sp_axis *y = problem->op.rank > 1 ? &problem->op.axes[problem->op.rank - 2] : NULL;
    bool reuses_loads =
        y && y->kernel > 1 && (y->stride == y->dilation || problem->kind->is_transposed);
    double per_product = reuses_loads ? CYCLES_PER_PRODUCT : CYCLES_PER_LONE_PRODUCT;
    if (problem->group_in == 1 && problem->group_out == 1)
        return per_product * window.taps / (double)lanes;
    if (problem->group_out >= lanes)
        return INFINITY; /* the dense algorithm fills its vectors */

    /* Vectors run along a row, which needs the input copied into planes. */
    double vectors_per_cell = (double)sp_ceil_div(row, lanes) / (double)row;
    if (row < 2 * lanes)
        per_product = fmax(per_product, CYCLES_PER_SHORT_ROW_PRODUCT);
    return per_product * window.taps * (double)problem->group_out * vectors_per_cell +
           sp_cost_of_planar_patch(problem) + sp_cost_of_planar_canvas(problem);
}

const sp_algorithm sp_stencils = {
    .name = "stencil",
    .cost = sp_stencil_cost,
    .applies = applies,
    .state_size = sizeof(sp_stencil_state),
    .prepare = prepare,
    .run = run,
    .takes_epilogue = takes_epilogue,
};
