/* The regions algorithm with vectors along the channels. */
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/regions_tile.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"

enum { STEPS_PER_INDEX = 4 };

void sp_reserve_for_cells(const sp_plan *plan, sp_pass *pass)
{
    sp_regions_state *state = pass->state;
    int64_t channels = pass->cuts[SP_GROUP].largest;
    pass->slots.offsets = sp_reserve(pass, sp_pass_taps(pass), sizeof(int64_t));
    if (sp_averages(&plan->problem))
        state->ones = sp_reserve(pass, channels, plan->lane_size);
    if (sp_needs_tap_order(&plan->problem)) {
        state->winners = sp_reserve(pass, channels, plan->lane_size);
        state->indices = sp_reserve(pass, sp_pass_taps(pass), sizeof(int64_t));
    }
}

/* Lists a window's taps in row-major order, as offsets from its corner. */
static void list_taps(const sp_tile *tile, const sp_region_row *row, int64_t width,
                      const int64_t steps[SP_MAX_RANK], int64_t *list)
{
    for (int64_t z = 0; z < row->depth.count; z++) {
        for (int64_t y = 0; y < row->height.count; y++) {
            int64_t first = z * steps[SP_Z] + y * steps[SP_Y];
            for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, width - done));
                 done += batch)
                for (int64_t x = done; x < done + batch; x++)
                    *list++ = first + x * steps[SP_X];
            if (tile->meter->stopped)
                return;
        }
    }
}

static void fold_cell(const sp_region_tile *t, const sp_sweep *sweep)
{
    const sp_plan *plan = t->tile->plan;
    sp_fold fold = {*sweep, sp_fold_op_of(&plan->problem)};
    sp_scalar divisor;
    if (sp_averages(&plan->problem)) {
        sp_store(plan->lane_type, &divisor, 0, (sp_scalar){.f = (double)sweep->count});
        fold.row_divisors = &divisor;
        fold.divisors.data = t->tile->scratch + t->state->ones;
    }
    sp_run_fold(t->tile, &fold);
}

/* `corner` is the window's first cell in the patch, and `at` its output in the tile. */
static void write_indices(const sp_region_tile *t, const int64_t *corner, const int64_t *at)
{
    const sp_tile *tile = t->tile;
    const void *winners = tile->scratch + t->state->winners;
    const int64_t *offsets = (const int64_t *)(tile->scratch + t->state->indices);
    int64_t *indices =
        tile->indices + sp_first_output(tile, &t->output) + sp_view_offset(&t->output, at);
    int64_t first = t->corner_index, channels = t->canvas.channels;
    int64_t index_step = tile->plan->problem.index.channel, step = t->output.channel_step;
    int size = (int)tile->plan->lane_size;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        first += corner[axis] * tile->pass->lines[axis].index_step;
    if (!sp_spend(tile->meter, STEPS_PER_INDEX * channels))
        return;
    if (size == 4) /* the usual case gets a loop of its own */
        for (int64_t i = 0; i < channels; i++)
            indices[i * step] = first + i * index_step + offsets[sp_winning_tap(winners, i, 4) - 1];
    else
        for (int64_t i = 0; i < channels; i++)
            indices[i * step] =
                first + i * index_step + offsets[sp_winning_tap(winners, i, size) - 1];
}

void sp_fold_cells(const sp_region_tile *t, const sp_region_row *row)
{
    const sp_tile *tile = t->tile;
    const sp_problem *problem = &tile->plan->problem;
    const sp_line *lines = tile->pass->lines;
    const int64_t index_steps[] = {lines[SP_Z].index_step, lines[SP_Y].index_step,
                                   lines[SP_X].index_step};
    bool has_indices = problem->op.index_order != SP_INDEX_NONE;
    int64_t size = tile->plan->lane_size, listed_width = 0;
    for (int64_t x = 0; x < tile->count[SP_X] && !tile->meter->stopped; x++) {
        int64_t width = t->columns[x].count;
        if (width != listed_width)
            list_taps(tile, row, width, t->patch.step, t->offsets);
        if (width != listed_width && has_indices)
            list_taps(tile, row, width, index_steps,
                      (int64_t *)(tile->scratch + t->state->indices));
        listed_width = width;

        const int64_t corner[] = {row->depth.first, row->height.first, t->columns[x].first, 0};
        const int64_t at[] = {row->z, row->y, x, 0};
        const sp_sweep sweep = {.in.data = t->patch.data + sp_view_offset(&t->patch, corner) * size,
                                .out.data = t->canvas.data + sp_view_offset(&t->canvas, at) * size,
                                .rows = 1,
                                .cells = 1,
                                .length = t->canvas.channels,
                                .offsets = t->offsets,
                                .count = row->depth.count * row->height.count * width,
                                .start = problem->identity};
        if (t->state->winners)
            sp_run_scan(
                tile, &(sp_scan){sweep, problem->op.nan_rule, {tile->scratch + t->state->winners}});
        else
            fold_cell(t, &sweep);
        if (has_indices)
            write_indices(t, corner, at);
    }
}
