/* Pools that share out the input among their outputs: adaptive pools, global pools, and others
 * whose windows lie side by side. Each cell is read about once, however large the windows are. */
#include "core/engine/algorithms/regions_tile.h"

#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/norms.h"
#include "core/engine/tiling/sweeps.h"
#include "core/engine/tiling/tiles.h"
#include "core/kernels/box.h"
#include "core/ops/indices.h"

#include <math.h>

enum { TILE_BYTES = 192 << 10, STEPS_PER_WINDOW = 32 };

static void make_adaptive(sp_line *line)
{
    line->is_adaptive = true;
    line->taps = sp_longest_adaptive_window(line->input, line->outputs);
    line->stride = line->dilation = 1;
}

/* Where a window takes whole rows that lie end to end, they become one long row. */
static void join_rows(sp_pass *pass)
{
    sp_line *x = &pass->lines[SP_X];
    for (sp_line *outer = x - 1; x->outputs == 1 && outer >= pass->lines; outer--) {
        bool is_contiguous = outer->input_step == x->input * x->input_step &&
                             outer->index_step == x->input * x->index_step;
        if (outer->outputs > 1 || !is_contiguous)
            return;
        x->input *= outer->input;
        outer->input = 1;
    }
}

/* A few channels, as in a picture, are best left interleaved while a window's rows are folded. */
static bool keeps_interleaved(const sp_plan *plan, const sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *y = &pass->lines[SP_Y];
    int64_t channels = problem->op.channels, lanes = plan->kernels->lanes;
    if (problem->op.input.layout != SP_CHANNELS_LAST || channels == 1 || channels >= lanes)
        return false;
    if (sp_needs_tap_order(problem))
        return false;
    return y->input >= 2 * y->outputs && pass->lines[SP_X].input >= lanes;
}

static bool prefers_rows(const sp_plan *plan, const sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *x = &pass->lines[SP_X];
    if (problem->op.channels < plan->kernels->lanes)
        return true;
    if (sp_needs_tap_order(problem) && sp_pass_taps(pass) > sp_longest_scan(plan))
        return true;
    /* Runs shorter than a vector are folded lane by lane, which is slower than transposing. */
    return problem->op.input.layout == SP_CHANNELS_FIRST && x->taps >= plan->kernels->lanes;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    const sp_problem *problem = &plan->problem;
    sp_regions_state *state = pass->state;
    pass->contiguous_rows = keeps_interleaved(plan, pass);
    if (!pass->contiguous_rows)
        join_rows(pass);
    for (int axis = SP_Z; axis <= SP_X; axis++)
        make_adaptive(&pass->lines[axis]);
    state->by_rows = prefers_rows(plan, pass);
    pass->planar = state->by_rows && !pass->contiguous_rows;

    bool reads_whole_cells = problem->op.input.layout == SP_CHANNELS_LAST;
    double passes_over_input = sp_needs_tap_order(problem) ? 4 : 1;
    sp_tiling tiling = {.bytes = TILE_BYTES,
                        .work =
                            passes_over_input * (double)(sp_pass_taps(pass) * plan->lane_size) / 2};
    if (state->by_rows) {
        pass->min_patch_width =
            sp_pass_taps(pass) > pass->lines[SP_X].taps ? plan->kernels->lanes : 1;
        tiling.least[SP_X] = sp_ceil_div(64 * pass->line_lanes, pass->lines[SP_X].taps);
        tiling.align[SP_GROUP] = reads_whole_cells ? pass->line_lanes : 1;
        tiling.work += 128; /* to fold across the lanes */
    } else {
        tiling.align[SP_GROUP] = pass->line_lanes;
        tiling.least[SP_GROUP] = (reads_whole_cells ? 16 : 4) * pass->line_lanes;
    }
    sp_prepare_norm(plan, pass, &tiling);
    sp_cut(plan, pass, &tiling);

    state->columns = sp_reserve(pass, pass->cuts[SP_X].largest, sizeof(sp_cells));
    if (sp_pass_taps(pass) > SP_LONGEST_FOLD)
        sp_reserve_totals(plan, pass);
    if (state->by_rows)
        sp_reserve_for_rows(plan, pass);
    else
        sp_reserve_for_cells(plan, pass);
    return true;
}

/* The window of the tile's output number `output`, in a patch that begins at `origin`. */
static sp_cells window_in_patch(const sp_tile *tile, int axis, int64_t origin, int64_t output)
{
    const sp_line *line = &tile->pass->lines[axis];
    sp_cells window = sp_adaptive_window(line->input, line->outputs, tile->first[axis] + output);
    window.first -= origin;
    return window;
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const sp_pass *pass = tile->pass;
    const sp_regions_state *state = pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_raise_patch(tile, &patch);
    sp_cells *columns = (sp_cells *)(tile->scratch + state->columns);
    sp_region_tile t = {.tile = tile,
                        .state = state,
                        .patch = patch.view,
                        .canvas = sp_canvas_open(tile),
                        .output = sp_tile_output(tile),
                        .offsets = (int64_t *)(tile->scratch + pass->slots.offsets),
                        .corner_index =
                            sp_first_index_of(&plan->problem, tile->image, tile->first[SP_GROUP]) +
                            plan->problem.first_index,
                        .columns = columns};
    int64_t origins[SP_MAX_RANK];
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        origins[axis] = sp_patch_origin(tile, &patch, axis);
        t.corner_index += origins[axis] * pass->lines[axis].index_step;
    }
    for (int64_t x = 0; x < tile->count[SP_X] && sp_spend(tile->meter, STEPS_PER_WINDOW); x++)
        columns[x] = window_in_patch(tile, SP_X, origins[SP_X], x);
    if (state->ones) {
        sp_scalar one;
        sp_store(plan->lane_type, &one, 0, (sp_scalar){.f = 1});
        sp_copy_box(tile->meter, plan->kernels, plan->lane_size, tile->scratch + state->ones, &one,
                    &(sp_span){t.canvas.channels, 1, 0}, 1);
    }

    int64_t rows = tile->count[SP_Z] * tile->count[SP_Y];
    for (int64_t i = 0; i < rows && sp_spend(tile->meter, STEPS_PER_WINDOW); i++) {
        sp_region_row row = {i / tile->count[SP_Y], i % tile->count[SP_Y]};
        row.depth = window_in_patch(tile, SP_Z, origins[SP_Z], row.z);
        row.height = window_in_patch(tile, SP_Y, origins[SP_Y], row.y);
        if (state->by_rows)
            sp_fold_rows(&t, &row);
        else
            sp_fold_cells(&t, &row);
    }
    sp_root_canvas(tile, &t.canvas, 1);
    sp_canvas_close(tile, &t.canvas);
}

/* Whether the windows along the axis are those that an adaptive pool would have. */
static bool shares_out_axis(const sp_axis *axis, const sp_extent *extent)
{
    if (extent->before != 0 || extent->after != 0 || extent->effective_kernel != axis->kernel)
        return false;
    if (extent->output > 1 && axis->stride != axis->kernel)
        return false;
    return sp_times(extent->output, axis->kernel) == axis->input;
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)weights;
    const sp_problem *problem = &plan->problem;
    for (int i = 0; i < problem->op.rank && !problem->kind->is_adaptive; i++)
        if (!shares_out_axis(&problem->op.axes[i], &problem->geometry.axes[i]))
            return false;
    return problem->op.divisor == 0;
}

/* The other algorithms are quicker only on many small windows. */
static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    int last = problem->op.rank - 1;
    bool is_global = problem->output.batch == problem->op.channels;
    bool has_long_rows = problem->op.axes[last].kernel >= plan->kernels->lanes;
    return is_global || has_long_rows ? 0 : INFINITY;
}

const sp_algorithm sp_regions = {
    .name = "regions",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_regions_state),
    .prepare = prepare,
    .run = run,
};
