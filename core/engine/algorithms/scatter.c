/* Unpooling. An index may name any cell of its plane, so a tile is some whole planes: it clears
 * them, and then writes their inputs in order. */
#include "core/base/arith.h"
#include "core/engine/tiling/patch.h"
#include "core/engine/tiling/tiles.h"
#include "core/kernels/box.h"
#include "core/ops/indices.h"

#include <string.h>

enum { PLANAR_TILE_BYTES = 64 << 10, STEPS_PER_INPUT = 16 };

/* All the spatial axes become one line, whose patch is the whole input. */
static bool lower(sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    sp_pass *pass = plan->passes = sp_plan_allocate(plan, 1, sizeof *pass);
    if (!pass)
        return false;
    const sp_line unit = {.input = 1, .stride = 1, .dilation = 1, .taps = 1, .outputs = 1};
    *pass = (sp_pass){.lines = {unit, unit, unit},
                      .images = problem->op.batch,
                      .line_lanes = SP_ALIGNMENT / plan->lane_size,
                      .planar = problem->op.output.layout == SP_CHANNELS_FIRST,
                      .min_width = 1};
    sp_line *x = &pass->lines[SP_X];
    x->is_adaptive = true;
    x->input = x->taps = problem->input.batch / problem->op.channels;
    x->outputs = problem->output.batch / problem->op.channels;
    x->input_step = problem->input.axes[problem->op.rank - 1];
    x->output_step = problem->output.axes[problem->op.rank - 1];
    plan->problem.op.fill_value = (sp_scalar){0}; /* a patch converts it, though no cell holds it */
    plan->pass_count = 1;
    return true;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    const sp_line *x = &pass->lines[SP_X];
    /* Interleaved channels are cut apart only for threads, since whole cells clear quickest. */
    sp_tiling tiling = {.bytes = pass->planar ? PLANAR_TILE_BYTES : SP_SIZE_LIMIT,
                        .least[SP_X] = x->outputs,
                        .align[SP_GROUP] = pass->planar ? 1 : pass->line_lanes,
                        .work = 48 * (double)x->input / (double)x->outputs};
    sp_cut(plan, pass, &tiling);
    return true;
}

/* A run of inputs along the cells or the channels. The steps are in elements. */
typedef struct input_run {
    const char *values;
    const int64_t *indices;
    char *plane;         /* of the first input */
    int64_t first_index; /* of that plane */
    int64_t count, index_step;
    int64_t plane_step, first_index_step; /* 0 along the cells */
} input_run;

/* Returns whether every index names a cell. With `is_dense` a plane's indices are consecutive and
 * in row-major order, and need no division. */
static inline __attribute__((always_inline)) bool
scatter_as(const sp_tile *tile, input_run run, int64_t cell_step, int64_t size, bool is_dense)
{
    uint64_t cells = (uint64_t)tile->count[SP_X];
    for (int64_t i = 0; i < run.count; i++) {
        int64_t index = run.indices[i * run.index_step],
                first = run.first_index + i * run.first_index_step;
        uint64_t cell = is_dense ? (uint64_t)index - (uint64_t)first
                                 : (uint64_t)sp_cell_of_index(&tile->plan->problem, first, index);
        if (cell >= cells)
            return false;
        memcpy(run.plane + (i * run.plane_step + (int64_t)cell * cell_step) * size,
               run.values + i * size, (size_t)size);
    }
    return true;
}

/* The usual case, for four-byte elements with the channels first. Its steps are constants. */
static bool scatter_in_plane(const sp_tile *tile, input_run run)
{
    input_run plain = {run.values,      run.indices, run.plane,
                       run.first_index, run.count,   .index_step = 1};
    return scatter_as(tile, plain, 1, 4, true);
}

static bool has_dense_indices(const sp_problem *problem)
{
    int64_t step = 1;
    for (int i = problem->op.rank - 1; i >= 0; i--) {
        if (problem->index.axes[i] != step)
            return false;
        step *= problem->geometry.axes[i].output;
    }
    return true;
}

static bool scatter(const sp_tile *tile, input_run run, int64_t cell_step, bool is_dense)
{
    if (!is_dense)
        return scatter_as(tile, run, cell_step, tile->plan->lane_size, false);
    switch (tile->plan->lane_size) {
    case 1:
        return scatter_as(tile, run, cell_step, 1, true);
    case 2:
        return scatter_as(tile, run, cell_step, 2, true);
    case 4:
        if (cell_step == 1 && run.index_step == 1 && run.plane_step == 0)
            return scatter_in_plane(tile, run);
        return scatter_as(tile, run, cell_step, 4, true);
    default:
        return scatter_as(tile, run, cell_step, 8, true);
    }
}

/* The `count` inputs from `at` on, along the patch's contiguous axis. */
static input_run run_from(const sp_tile *tile, const sp_view *patch, const sp_view *canvas,
                          const int64_t *at, int64_t count)
{
    const sp_problem *problem = &tile->plan->problem;
    int64_t size = tile->plan->lane_size, channel = tile->first[SP_GROUP] + at[SP_GROUP];
    int64_t cell_step = tile->pass->lines[SP_X].input_step;
    bool planar = tile->pass->planar;
    return (input_run){
        .values = patch->data + sp_view_offset(patch, at) * size,
        .indices = tile->indices + tile->image * problem->input.batch +
                   channel * problem->input.channel + at[SP_X] * cell_step,
        .plane = canvas->data + at[SP_GROUP] * canvas->channel_step * size,
        .first_index = sp_first_index_of(problem, tile->image, channel),
        .count = count,
        .index_step = planar ? cell_step : problem->input.channel,
        .plane_step = planar ? 0 : canvas->channel_step,
        .first_index_step = planar ? 0 : problem->index.channel,
    };
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    sp_view patch = sp_patch_open(tile).view, canvas = sp_canvas_open(tile);
    const sp_span planes[] = {{canvas.channels, canvas.channel_step, 0},
                              {canvas.size[SP_X], canvas.step[SP_X], 0}};
    sp_copy_box(tile->meter, plan->kernels, plan->lane_size, canvas.data, &(sp_scalar){0}, planes,
                2);

    int inner = tile->pass->planar ? SP_X : SP_GROUP, outer = SP_X + SP_GROUP - inner;
    const int64_t sizes[] = {[SP_X] = patch.size[SP_X], [SP_GROUP] = patch.channels};
    const int64_t most = SP_STEPS_PER_CALL / STEPS_PER_INPUT;
    bool is_dense = has_dense_indices(&plan->problem);
    int64_t at[SP_MAX_RANK + 1] = {0};
    for (at[outer] = 0; at[outer] < sizes[outer]; at[outer]++) {
        for (at[inner] = 0; at[inner] < sizes[inner]; at[inner] += most) {
            int64_t count = sp_min(sizes[inner] - at[inner], most);
            if (!sp_spend(tile->meter, count * STEPS_PER_INPUT))
                return;
            if (!scatter(tile, run_from(tile, &patch, &canvas, at, count), canvas.step[SP_X],
                         is_dense))
                *tile->found_bad_index = true;
        }
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)plan;
    (void)weights;
    return true;
}

static double cost(const sp_plan *plan)
{
    (void)plan;
    return 1;
}

const sp_algorithm sp_scatter = {
    .name = "scatter",
    .cost = cost,
    .applies = applies,
    .lower = lower,
    .prepare = prepare,
    .run = run,
};
