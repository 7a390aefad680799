/* The regions algorithm with vectors along x. A maximum is found in any order. Its index is then
 * searched for, and a window with a NaN is left to the reference if the order matters. */
#include "core/base/arith.h"
#include "core/base/parts.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/regions_tile.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/redo.h"
#include "core/engine/tiling/sweeps.h"

#include <math.h>

enum { STEPS_PER_RUN = 16 };

/* No partial sum may have more than SP_LONGEST_FOLD terms. The kernel keeps 8 or more side by side
 * if a run is contiguous. */
static int64_t longest_run(const sp_pass *pass)
{
    return (pass->planar ? 8 : 1) * SP_LONGEST_FOLD;
}

void sp_reserve_for_rows(const sp_plan *plan, sp_pass *pass)
{
    sp_regions_state *state = pass->state;
    int64_t rows = pass->lines[SP_Z].taps * pass->lines[SP_Y].taps;
    if (rows == 1)
        return;
    pass->slots.offsets = sp_reserve(pass, rows, sizeof(int64_t));
    int64_t planes = pass->planar ? pass->cuts[SP_GROUP].largest : 1;
    state->folded = sp_reserve(pass, sp_times(sp_largest_row(plan, pass), planes), plan->lane_size);
}

/* The fold and its start, for which any NaN shows in the result if the order of the taps matters.
 */
static sp_runs describe_runs(const sp_problem *problem)
{
    sp_runs runs = {sp_fold_op_of(problem), .start = problem->identity};
    if (!sp_needs_tap_order(problem) || sp_dtype_kind(problem->op.dtype) != 'f')
        return runs;
    if (problem->op.nan_rule == SP_NAN_IF_FIRST) /* the first tap wins, however low it is */
        runs.start.f = -INFINITY;
    return runs;
}

/* Returns one row for each channel, which holds the fold of the windows' rows. */
static sp_grid fold_columns(const sp_region_tile *t, const sp_region_row *row, const sp_runs *runs)
{
    const sp_tile *tile = t->tile;
    const sp_view *patch = &t->patch;
    const int64_t corner[] = {row->depth.first, row->height.first, 0, 0};
    sp_grid top = {patch->data + sp_view_offset(patch, corner) * tile->plan->lane_size,
                   patch->channel_step, patch->step[SP_X]};
    int64_t count = row->depth.count * row->height.count;
    if (count == 1)
        return top;
    for (int64_t z = 0, i = 0; z < row->depth.count; z++) {
        for (int64_t y = 0; y < row->height.count; y++) {
            if (!sp_spend(tile->meter, SP_STEPS_PER_OFFSET))
                return top;
            t->offsets[i++] = z * patch->step[SP_Z] + y * patch->step[SP_Y];
        }
    }
    bool planar = tile->pass->planar;
    int64_t length = patch->size[SP_X] * patch->step[SP_X];
    const sp_sweep sweep = {
        .in = top,
        .out = {tile->scratch + t->state->folded, planar ? length : 1, top.cell},
        .rows = planar ? patch->channels : 1,
        .cells = 1,
        .length = length,
        .offsets = t->offsets,
        .count = count,
        .start = runs->start};
    sp_run_fold(tile, &(sp_fold){sweep, runs->op});
    return sweep.out;
}

/* Folds one run in parts. Their sums are added up in float64. */
static void fold_long_run(const sp_tile *tile, const sp_runs *whole)
{
    sp_dtype type = tile->plan->lane_type;
    sp_scalar result = whole->start, lane;
    sp_cells run = whole->runs[0], part;
    int64_t most = longest_run(tile->pass);
    sp_runs runs = {whole->op, whole->in, {&lane}, 1, 1, &part, whole->start};
    for (int64_t done = 0; done < run.count && sp_spend(tile->meter, most); done += most) {
        part = (sp_cells){run.first + done, sp_min(run.count - done, most)};
        tile->plan->kernels->fold_runs(&runs);
        sp_scalar value = sp_load(type, &lane, 0);
        bool keeps_nan = runs.op == SP_FOLD_MAX_OR_NAN && sp_dtype_kind(type) == 'f';
        if (runs.op == SP_FOLD_SUM)
            result.f += value.f;
        else if (sp_is_greater(type, value, result) || (keeps_nan && isnan(value.f)))
            result = value;
    }
    if (whole->height != 0)
        result.f /= whole->height * (double)run.count;
    sp_store(type, whole->out.data, 0, result);
}

static void fold_runs(const sp_tile *tile, const sp_runs *whole)
{
    int64_t longest = tile->pass->lines[SP_X].taps, size = tile->plan->lane_size;
    bool is_long = longest > longest_run(tile->pass);
    int64_t most = is_long ? 1 : SP_STEPS_PER_CALL / (longest + STEPS_PER_RUN);
    sp_parts part = sp_parts_of(2, (int64_t[]){whole->rows, whole->count}, (int64_t[]){1, 1}, most);
    while (!tile->meter->stopped && sp_next_part(&part)) {
        sp_runs runs = *whole;
        runs.in.data = (char *)whole->in.data + part.first[0] * whole->in.row * size;
        runs.out.data = (char *)whole->out.data +
                        (part.first[0] * whole->out.row + part.first[1] * whole->out.cell) * size;
        runs.runs += part.first[1];
        runs.rows = part.count[0];
        runs.count = part.count[1];
        if (is_long)
            fold_long_run(tile, &runs);
        else if (sp_spend(tile->meter, runs.rows * runs.count * (longest + STEPS_PER_RUN)))
            tile->plan->kernels->fold_runs(&runs);
    }
}

/* Moves `cell` on from a window's corner to its first cell that holds `wanted`, if there is one. */
static void find_in_window(const sp_region_tile *t, const sp_region_row *row, int64_t width,
                           const void *wanted, int64_t cell[SP_MAX_RANK + 1])
{
    const sp_tile *tile = t->tile;
    int64_t size = tile->plan->lane_size;
    const char *corner = t->patch.data + sp_view_offset(&t->patch, cell) * size;
    for (int64_t z = 0; z < row->depth.count && !tile->meter->stopped; z++) {
        for (int64_t y = 0; y < row->height.count && !tile->meter->stopped; y++) {
            const char *run = corner + (z * t->patch.step[SP_Z] + y * t->patch.step[SP_Y]) * size;
            for (int64_t x = 0, batch; (batch = sp_next_batch(tile->meter, width - x));
                 x += batch) {
                int64_t place = tile->plan->kernels->find(run + x * size, batch, wanted);
                if (place == batch)
                    continue;
                cell[SP_Z] += z;
                cell[SP_Y] += y;
                cell[SP_X] += x + place;
                return;
            }
        }
    }
}

/* Gives the output at `at` the value and the index that visiting its taps in order would. */
static void settle_order(const sp_region_tile *t, const sp_region_row *row, sp_scalar start,
                         const int64_t *at)
{
    const sp_tile *tile = t->tile;
    const sp_plan *plan = tile->plan;
    const char *lane = t->canvas.data + sp_view_offset(&t->canvas, at) * plan->lane_size;
    sp_scalar value = sp_load(plan->lane_type, lane, 0);
    if (sp_dtype_kind(plan->lane_type) == 'f' && isnan(value.f)) {
        sp_redo_output(tile, &t->canvas, at);
        return;
    }
    if (plan->problem.op.index_order == SP_INDEX_NONE)
        return;
    sp_cells column = t->columns[at[SP_X]];
    int64_t cell[] = {row->depth.first, row->height.first, column.first, at[SP_GROUP]};
    if (value.u != start.u) /* otherwise no tap won, and the index is the first one's */
        find_in_window(t, row, column.count, lane, cell);
    int64_t index = t->corner_index + at[SP_GROUP] * plan->problem.index.channel;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        index += cell[axis] * tile->pass->lines[axis].index_step;
    tile->indices[sp_first_output(tile, &t->output) + sp_view_offset(&t->output, at)] = index;
}

void sp_fold_rows(const sp_region_tile *t, const sp_region_row *row)
{
    const sp_tile *tile = t->tile;
    const sp_problem *problem = &tile->plan->problem;
    const int64_t first[] = {row->z, row->y, 0, 0};
    sp_runs runs = describe_runs(problem);
    runs.in = fold_columns(t, row, &runs);
    runs.out = (sp_grid){t->canvas.data + sp_view_offset(&t->canvas, first) * tile->plan->lane_size,
                         t->canvas.channel_step, t->canvas.step[SP_X]};
    runs.rows = t->canvas.channels;
    runs.count = tile->count[SP_X];
    runs.runs = t->columns;
    if (sp_averages(problem))
        runs.height = (double)(row->depth.count * row->height.count);
    fold_runs(tile, &runs);
    if (!sp_needs_tap_order(problem))
        return;
    for (int64_t channel = 0; channel < runs.rows && !tile->meter->stopped; channel++)
        for (int64_t x = 0; x < runs.count && sp_spend(tile->meter, STEPS_PER_RUN); x++)
            settle_order(t, row, runs.start, (int64_t[]){row->z, row->y, x, channel});
}
