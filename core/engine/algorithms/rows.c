/* Unweighted windows that overlap little, with vectors along the rows: pools of planes, and of
 * cells with a few channels. The input is read in place, borders and strides included, so nothing
 * is transposed or padded. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/divisors.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/norms.h"
#include "core/engine/tiling/sweeps.h"
#include "core/kernels/box.h"

#include <math.h>

enum {
    MOST_OVERLAP = 16,     /* the windows along an axis that read one cell */
    WIDEST_GAP = 8,        /* the cells that a patch holds for each one that is read */
    MOST_CELL_VECTORS = 8, /* of interleaved channels */
    LONGEST_RUN =
        16 * SP_LONGEST_FOLD, /* the kernel keeps 16 or more sums side by side in float32 */
    TILE_BYTES = 384 << 10,   /* measured, like the next three */
    BUFFER_BYTES = 16 << 10,
    LEAST_TILE_ROWS = 8,
    LEAST_ROW_VECTORS = 128,
    ROW_GRAIN = 4, /* the kernel's register block */
};

typedef struct rows_state {
    int64_t pitch, buffer_rows;
    size_t buffer, divisors, row_divisors; /* offsets into scratch memory */
} rows_state;

static int64_t lanes_per_cell(const sp_problem *problem)
{
    return problem->op.input.layout == SP_CHANNELS_FIRST ? 1 : problem->op.channels;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    const sp_line *lines = pass->lines;
    int64_t lanes = plan->kernels->lanes, size = plan->lane_size;
    int64_t cell = lanes_per_cell(&plan->problem);
    pass->planar = cell == 1;
    pass->contiguous_rows = pass->keeps_strides = true;
    pass->may_omit_padding = plan->padding_has_no_effect;
    int64_t height = lines[SP_Z].taps * lines[SP_Y].taps, down = height * lines[SP_X].stride;
    bool is_tall = height > MOST_OVERLAP;
    sp_tiling tiling = {.bytes = TILE_BYTES,
                        .align[SP_Y] = is_tall ? 1 : ROW_GRAIN,
                        .least[SP_Y] = is_tall ? 1 : LEAST_TILE_ROWS,
                        .least[SP_X] = LEAST_ROW_VECTORS * lanes / cell / lines[SP_X].stride,
                        .least[SP_GROUP] = cell,
                        .work = (double)((down + lines[SP_X].taps) * size) / 2};
    sp_prepare_norm(plan, pass, &tiling);
    sp_cut(plan, pass, &tiling);

    /* The kernel reads up to two vectors past the last window. */
    rows_state *state = pass->state;
    int64_t width = pass->cuts[SP_X].largest, rows = pass->cuts[SP_Y].largest;
    state->pitch = sp_round_up(sp_largest_row(plan, pass), lanes) + 3 * lanes;
    int64_t fitting = BUFFER_BYTES / size / state->pitch / ROW_GRAIN * ROW_GRAIN;
    state->buffer_rows = sp_min(sp_max(fitting, ROW_GRAIN), rows);
    state->buffer = sp_reserve(pass, state->buffer_rows * state->pitch + lanes, size);
    if (plan->problem.kind->reduction == SP_WINDOW_SUM) {
        state->divisors = sp_reserve(pass, (width + lanes) * cell, size);
        state->row_divisors = sp_reserve(pass, rows, size);
    }
    return true;
}

/* Fills the buffer with padding, and places its rows so that the kernel's stores are aligned. */
static sp_grid open_buffer(const sp_tile *tile, int64_t margin)
{
    const sp_plan *plan = tile->plan;
    const rows_state *state = tile->pass->state;
    int64_t lanes = plan->kernels->lanes, size = plan->lane_size;
    char *buffer = tile->scratch + state->buffer;
    sp_scalar padding;
    sp_store(plan->lane_type, &padding, 0, plan->problem.identity);
    sp_copy_box(tile->meter, plan->kernels, size, buffer, &padding,
                &(sp_span){state->buffer_rows * state->pitch + lanes, 1, 0}, 1);
    return (sp_grid){buffer + sp_mod(-margin, lanes) * size, state->pitch};
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const sp_problem *problem = &plan->problem;
    const rows_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_raise_patch(tile, &patch);
    sp_view in = patch.view, canvas = sp_canvas_open(tile);
    in.step[SP_Z] *= patch.tracks[SP_Z].per_output;
    char *divisors = tile->scratch + state->divisors;
    char *row_divisors = tile->scratch + state->row_divisors;
    sp_row_fold fold = {.op = sp_fold_op_of(problem),
                        .start = problem->identity,
                        .y = sp_describe_axis(tile, &patch, SP_Y),
                        .x = sp_describe_axis(tile, &patch, SP_X),
                        .layers = tile->pass->lines[SP_Z].taps,
                        .layer_step = patch.tracks[SP_Z].per_tap * patch.view.step[SP_Z],
                        .cell = lanes_per_cell(problem),
                        .buffer_rows = state->buffer_rows,
                        .divisors = divisors,
                        .row_divisors = row_divisors};
    fold.buffer = open_buffer(tile, fold.x.omitted * fold.cell);
    bool sums = fold.op == SP_FOLD_SUM;
    if (sums)
        sp_list_divisors(tile, SP_X, fold.x.outputs + sp_ceil_div(plan->kernels->lanes, fold.cell),
                         fold.cell, 1, divisors);

    int64_t depth = canvas.size[SP_Z], slices = sp_count_slices(tile, &canvas);
    int64_t steps =
        fold.y.outputs * state->pitch * (1 + fold.layers * fold.y.taps / plan->kernels->lanes);
    double listed_for = 0;
    for (int64_t slice = 0; slice < slices; slice++) {
        double along_z = sums ? sp_count_cells(tile, SP_Z, slice % depth) : 0;
        if (along_z != listed_for)
            sp_list_divisors(tile, SP_Y, fold.y.outputs, 1, along_z, row_divisors);
        listed_for = along_z;
        fold.in = sp_slice(tile, &in, depth, slice);
        fold.out = sp_slice(tile, &canvas, depth, slice);
        if (!sp_spend(tile->meter, steps))
            return;
        plan->kernels->fold_rows(&fold);
    }
    sp_root_pooled_canvas(tile, &canvas);
    sp_canvas_close(tile, &canvas);
}

/* Whether the kernel takes a window's taps along x a vector at a time. */
static bool has_runs(const sp_plan *plan)
{
    const sp_axis *x = &plan->problem.op.axes[plan->problem.op.rank - 1];
    if (lanes_per_cell(&plan->problem) > 1 || x->dilation > 1)
        return false;
    return x->stride > 2 && x->kernel >= plan->kernels->lanes;
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_axis *x = &problem->op.axes[problem->op.rank - 1];
    if (!weights->is_flat || sp_needs_tap_order(problem))
        return false;
    if (lanes_per_cell(problem) > MOST_CELL_VECTORS * plan->kernels->lanes)
        return false;
    for (const sp_axis *axis = problem->op.axes; axis <= x; axis++) {
        if (axis->kernel / axis->stride > MOST_OVERLAP)
            return false;
        if (sp_max(axis->stride / axis->kernel, axis->dilation) > WIDEST_GAP)
            return false;
    }
    /* These keep each sum accurate, and each call of the kernel short. */
    bool is_one_run = has_runs(plan) && problem->geometry.axes[problem->op.rank - 1].output > 1;
    if (x->kernel > (is_one_run ? LONGEST_RUN : SP_LONGEST_FOLD))
        return false;
    return sp_measure_window(problem).taps <= (double)(SP_LONGEST_FOLD * x->kernel);
}

/* Measured, in cycles. */
#define CYCLES_PER_LOAD 0.9
#define CYCLES_PER_STORE 1.5
#define CYCLES_PER_ROW 8.0
#define CYCLES_PER_RUN 16.0
#define LONE_ROW_FACTOR 2.5 /* the kernel needs several rows to hide its latencies */

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    const sp_axis *x = &problem->op.axes[problem->op.rank - 1];
    int64_t lanes = plan->kernels->lanes, cell = lanes_per_cell(problem);
    int64_t outputs = problem->geometry.axes[problem->op.rank - 1].output;
    double height = sp_measure_window(problem).taps / (double)x->kernel;
    double down = (double)sp_ceil_div(x->input * cell, lanes);
    bool takes_whole_rows = x->stride == 1 || (x->stride == 2 && cell == 1);
    double across = (double)(takes_whole_rows ? sp_ceil_div(outputs * cell, lanes) * x->stride
                                              : outputs * sp_ceil_div(cell, lanes));
    double cycles = across * (CYCLES_PER_LOAD * (double)x->kernel + CYCLES_PER_STORE);
    if (!takes_whole_rows)
        cycles += across * CYCLES_PER_STORE; /* each overlaps the one before it */
    if (problem->op.rank == 1 && problem->op.batch < ROW_GRAIN)
        cycles *= LONE_ROW_FACTOR;
    if (has_runs(plan))
        cycles = (double)outputs *
                 (CYCLES_PER_LOAD * (double)sp_ceil_div(x->kernel, lanes) + CYCLES_PER_RUN);
    cycles += down * (CYCLES_PER_LOAD * height + CYCLES_PER_STORE);
    return (cycles + CYCLES_PER_ROW) / (double)(outputs * cell);
}

const sp_algorithm sp_rows = {
    .name = "rows",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(rows_state),
    .prepare = prepare,
    .run = run,
};
