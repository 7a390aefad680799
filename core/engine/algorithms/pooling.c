/* Unweighted windows: max, average and Lp pools, and flat dilation and erosion.
 *
 * A small window is folded in one step, and a larger one axis by axis. An axis that runs across
 * the lanes can use the sliding kernel (fold_tmpl.h). Any other is folded in levels: first every
 * few neighbouring taps, then every few of those results. Unlike a running sum, neither lets a cell
 * outside a window touch its result.
 *
 * A box filter, whose weights are all equal, is such a sum once its patch has been weighted. A max
 * pool whose NaN rule depends on the order of the taps is folded so that any NaN shows, and a tile
 * in which one does is scanned instead. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/pooling_folds.h"
#include "core/engine/algorithms/pooling_method.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/norms.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/sweeps.h"

#include <math.h>

enum {
    /* The roundings that the slides of a sum may have together. The accuracy promise leaves
     * SP_LONGEST_FOLD more, for the axis along which the lanes run. */
    SLIDING_ROUNDINGS = 896,
    STEPS_PER_WEIGHT = 4,
};

/* ---- Planning ---- */

static int64_t longest_sliding_sum(const sp_pass *pass)
{
    int64_t axes = 0;
    for (int axis = SP_Z; axis <= (pass->contiguous_rows ? SP_Y : SP_X); axis++)
        axes += pass->lines[axis].taps > 1;
    return SLIDING_ROUNDINGS / sp_max(axes, 1);
}

/* Only the three-column fold and the slide along y can work without the padded cells. */
static bool can_omit_padding(const sp_plan *plan, const sp_pass *pass)
{
    if (!plan->padding_has_no_effect || pass->lines[SP_Z].taps > 1)
        return false;
    if (sp_folds_whole_window(pass))
        return sp_shares_columns(pass);
    return sp_slides(pass, SP_Y) && pass->lines[SP_X].taps > 1;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    bool may_scan = sp_needs_tap_order(&plan->problem);
    bool sums = plan->problem.kind->reduction == SP_WINDOW_SUM;
    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    sp_pooling_state *state = pass->state;
    state->longest_slide = sums ? longest_sliding_sum(pass) : SP_LONGEST_SLIDE;
    pass->masked = may_scan;
    pass->always_copies = plan->problem.kind->is_convolution;
    if (plan->problem.kind->is_convolution)
        state->weight = sp_load(plan->lane_type, weights->filter, 0).f;
    int64_t levels, offsets = sp_folds_whole_window(pass) ? sp_pass_taps(pass) : 1;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        /* Neighbouring tiles both read the cells between them: a tile must be larger than that. */
        const sp_line *line = &pass->lines[axis];
        tiling.least[axis] =
            sp_max(tiling.least[axis], (line->taps < 64 ? 4 : 2) * (line->taps - 1) / line->stride);
        offsets = sp_max(offsets, line->taps);
    }
    pass->may_omit_padding = !may_scan && can_omit_padding(plan, pass);
    tiling.peel_borders &= !pass->may_omit_padding;
    tiling.align[SP_Y] = 1;
    tiling.ignores_threads = may_scan || (sums && !sp_folds_whole_window(pass));
    tiling.work = sp_count_loads(pass, &levels) * (double)plan->lane_size / 2;
    sp_prepare_norm(plan, pass, &tiling);
    sp_cut(plan, pass, &tiling);

    if (may_scan)
        sp_scan_reserve(plan, pass); /* it has room for the offset of every tap */
    else
        pass->slots.offsets = sp_reserve(pass, offsets, sizeof(int64_t));
    if (offsets > SP_LONGEST_FOLD)
        sp_reserve_totals(plan, pass);
    if (!sp_folds_whole_window(pass)) {
        int64_t bytes = sp_round_up(sp_largest_patch(plan, pass) * plan->lane_size, SP_ALIGNMENT);
        state->buffers = sp_reserve(pass, 3 + levels, bytes);
        state->buffer_bytes = (size_t)bytes;
    }
    if (sums) {
        int64_t width = sp_max(pass->cuts[SP_X].largest, pass->min_width);
        state->divisors = sp_reserve(
            pass, width * (pass->planar ? 1 : pass->cuts[SP_GROUP].largest), plan->lane_size);
        state->row_divisors = sp_reserve(pass, pass->cuts[SP_Y].largest, plan->lane_size);
    }
    return true;
}

/* ---- Running ---- */

static void weigh_patch(const sp_tile *tile, const sp_patch *patch)
{
    const sp_plan *plan = tile->plan;
    sp_view packed = patch->view;
    int64_t count = sp_view_pack(&packed, tile->pass);
    for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, count - done)); done += batch)
        plan->kernels->scale(packed.data + done * plan->lane_size, batch,
                             sp_pooling_state_of(tile->pass)->weight);
}

/* Whether every output on a canvas is a number above the identity. Then no window held a NaN, and
 * the order of its taps does not matter. */
static bool is_ordinary(const sp_tile *tile, const sp_view *canvas)
{
    const sp_plan *plan = tile->plan;
    sp_sweep shape = sp_shape_sweep(tile, canvas, canvas);
    int64_t size = plan->lane_size, runs = shape.rows * shape.cells;
    for (int64_t slice = 0; slice < sp_count_slices(tile, canvas); slice++) {
        sp_grid grid = sp_slice(tile, canvas, canvas->size[SP_Z], slice);
        for (int64_t i = 0; i < runs && !tile->meter->stopped; i++) {
            const char *run = (const char *)grid.data +
                              (i / shape.cells * grid.row + i % shape.cells * grid.cell) * size;
            for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, shape.length - done));
                 done += batch) {
                double largest = plan->kernels->measure_filter(run + done * size, batch).largest;
                if (!(largest < fabs(plan->problem.identity.f)))
                    return false;
            }
        }
    }
    return true;
}

static void run(const sp_tile *tile)
{
    const sp_problem *problem = &tile->plan->problem;
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    sp_raise_patch(tile, &patch);
    if (problem->kind->is_convolution)
        weigh_patch(tile, &patch);
    sp_pool_patch(tile, &patch, &canvas);
    if (sp_needs_tap_order(problem) && !is_ordinary(tile, &canvas)) {
        sp_scan_tile(tile);
        return;
    }
    sp_root_pooled_canvas(tile, &canvas);
    sp_canvas_close(tile, &canvas);
}

/* ---- When to use it ---- */

static bool all_equal(const sp_plan *plan, const void *values, int64_t count, double wanted)
{
    for (int64_t i = 0; i < count && sp_spend(plan->meter, STEPS_PER_WEIGHT); i++)
        if (sp_load(plan->lane_type, values, i).f != wanted)
            return false;
    return true;
}

/* Whether a convolution is depthwise, with one finite weight for all its taps and no bias. */
static bool is_box_filter(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    if (problem->group_in > 1 || problem->group_out > 1 || !isfinite(weights->stats.largest))
        return false;
    double weight = sp_load(plan->lane_type, weights->filter, 0).f;
    return all_equal(plan, weights->filter, problem->geometry.filter_count, weight) &&
           all_equal(plan, weights->bias, problem->geometry.out_channels, 0);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    if (problem->kind->is_convolution)
        return is_box_filter(plan, weights);
    if (sp_needs_tap_order(problem))
        return problem->op.index_order == SP_INDEX_NONE && sp_can_scan(plan);
    return weights->is_flat;
}

/* Measured, in cycles for one vector. */
#define MOST_CYCLES_PER_AXIS 6.0 /* slides and levels keep a long window from costing more */
#define CYCLES_PER_ROW 12.0
#define CYCLES_PER_STEP 2.0       /* to store one axis's result */
#define CYCLES_PER_EXTRA_PASS 5.0 /* over the patch of a box filter, or a canvas to be checked */

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    sp_window_size window = sp_measure_window(problem);
    double cycles = 0;
    for (const sp_axis *axis = problem->op.axes; axis < problem->op.axes + problem->op.rank;
         axis++) {
        double cells = (double)sp_min(axis->kernel, axis->stride); /* for each output */
        cycles = cycles * cells + fmin((double)axis->kernel, MOST_CYCLES_PER_AXIS * cells) +
                 CYCLES_PER_STEP;
    }
    if (window.taps <= SP_SMALL_WINDOW)
        cycles = window.taps;
    if (problem->kind->is_convolution)
        cycles += 2 * CYCLES_PER_EXTRA_PASS * window.new_cells;
    else
        cycles += sp_cost_of_lane_patch(plan);
    if (sp_needs_tap_order(problem))
        cycles += CYCLES_PER_EXTRA_PASS;
    if (!sp_prefers_planes(plan))
        return cycles / (double)plan->kernels->lanes;
    /* A row takes whole vectors, and a short one is mostly overhead. */
    int64_t row = sp_outputs_in_row(problem);
    return (cycles * (double)sp_ceil_div(row, plan->kernels->lanes) + CYCLES_PER_ROW) / (double)row;
}

const sp_algorithm sp_pooling = {
    .name = "pooling",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_pooling_state),
    .prepare = prepare,
    .run = run,
};
