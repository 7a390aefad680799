/* Max pools that must see their taps in order: for indices, or for a NaN rule that depends on it.
 */
#include "core/engine/algorithms/scanning.h"

#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"

#include <math.h>

enum { STEPS_PER_RUN = 64 };

void sp_scan_reserve(const sp_plan *plan, sp_pass *pass)
{
    int64_t taps = sp_pass_taps(pass);
    pass->slots.offsets = sp_reserve(pass, taps, sizeof(int64_t));
    sp_scan_state *state = pass->state;
    state->winners = sp_reserve(pass, sp_largest_canvas(pass), plan->lane_size);
    state->index_offsets = sp_reserve(pass, taps + 1, sizeof(int64_t));
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    int64_t taps = sp_pass_taps(pass);
    pass->masked = true;
    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    tiling.work = (double)(taps * plan->lane_size) * 2 + (plan->problem.op.index_order ? 32 : 0);
    sp_cut(plan, pass, &tiling);
    sp_scan_reserve(plan, pass);
    return true;
}

/* For each tap number, how far its index lies from that of the window's corner. */
static const int64_t *list_index_offsets(const sp_tile *tile)
{
    const sp_line *z = &tile->pass->lines[SP_Z], *y = z + 1, *x = z + 2;
    const sp_scan_state *state = tile->pass->state;
    int64_t *list = (int64_t *)(tile->scratch + state->index_offsets), *next = list;
    *next++ = 0;
    for (int64_t k = 0; k < z->taps; k++)
        for (int64_t j = 0; j < y->taps; j++)
            for (int64_t i = 0; i < x->taps; i++)
                *next++ = k * z->dilation * z->index_step + j * y->dilation * y->index_step +
                          i * x->dilation * x->index_step;
    return list;
}

/* A run of outputs along the indices' contiguous axis, and its steps. */
typedef struct index_run {
    int64_t count;
    int64_t winner, winner_step, corner, corner_step;
    int64_t *indices;
} index_run;

static inline void write_run(index_run run, const int64_t *offsets, const void *winners, int size)
{
    for (int64_t i = 0; i < run.count; i++) {
        uint64_t tap = sp_winning_tap(winners, run.winner + i * run.winner_step, size);
        run.indices[i] = tap ? run.corner + i * run.corner_step + offsets[tap] : -1;
    }
}

static void write_indices(const sp_tile *tile, const sp_view *winners)
{
    const sp_problem *problem = &tile->plan->problem;
    if (!sp_spend(tile->meter, sp_pass_taps(tile->pass)))
        return;
    const int64_t *offsets = list_index_offsets(tile);
    /* By axis: z, y, x and channel. */
    int64_t winner_step[4] = {[SP_GROUP] = winners->channel_step};
    int64_t corner_step[4] = {[SP_GROUP] = problem->index.channel};
    int64_t output_step[4] = {[SP_GROUP] = problem->output.channel};
    int64_t corner = problem->first_index + tile->image * problem->index.batch,
            output = tile->image * problem->output.batch;
    for (int axis = SP_Z; axis <= SP_GROUP; axis++) {
        if (axis != SP_GROUP) {
            const sp_line *line = &tile->pass->lines[axis];
            winner_step[axis] = winners->step[axis];
            corner_step[axis] = line->stride * line->index_step;
            output_step[axis] = line->output_step;
            corner += line->origin * line->index_step;
        }
        corner += tile->first[axis] * corner_step[axis];
        output += tile->first[axis] * output_step[axis];
    }

    int inner = output_step[SP_X] == 1 ? SP_X : SP_GROUP, outer = SP_X + SP_GROUP - inner;
    for (int64_t row = 0; row < tile->count[SP_Z] * tile->count[SP_Y]; row++) {
        int64_t z = row / tile->count[SP_Y], y = row % tile->count[SP_Y];
        for (int64_t i = 0; i < tile->count[outer]; i++) {
            if (!sp_spend(tile->meter, STEPS_PER_RUN + 4 * tile->count[inner]))
                return;
            index_run run = {
                .count = tile->count[inner],
                .winner = z * winner_step[SP_Z] + y * winner_step[SP_Y] + i * winner_step[outer],
                .winner_step = winner_step[inner],
                .corner =
                    corner + z * corner_step[SP_Z] + y * corner_step[SP_Y] + i * corner_step[outer],
                .corner_step = corner_step[inner],
                .indices = tile->indices + output + z * output_step[SP_Z] + y * output_step[SP_Y] +
                           i * output_step[outer],
            };
            if (tile->plan->lane_size == 4) /* the usual case gets a loop of its own */
                write_run(run, offsets, winners->data, 4);
            else
                write_run(run, offsets, winners->data, (int)tile->plan->lane_size);
        }
    }
}

void sp_scan_tile(const sp_tile *tile)
{
    const sp_problem *problem = &tile->plan->problem;
    const sp_pass *pass = tile->pass;
    const int64_t taps[] = {pass->lines[SP_Z].taps, pass->lines[SP_Y].taps, pass->lines[SP_X].taps};
    sp_patch patch = sp_patch_open(tile);
    sp_view in = sp_patch_by_output(&patch), canvas = sp_canvas_open(tile), winners = canvas;
    const sp_scan_state *state = pass->state;
    winners.data = tile->scratch + state->winners;
    sp_view_pack(&winners, pass);

    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);
    sp_scan scan = {.sweep = sp_shape_sweep(tile, &in, &canvas), .rule = problem->op.nan_rule};
    scan.sweep.offsets = offsets;
    scan.sweep.count = sp_patch_offsets(tile, &patch, taps, offsets);
    scan.sweep.start = problem->identity;
    for (int64_t slice = 0; slice < sp_count_slices(tile, &canvas) && !tile->meter->stopped;
         slice++) {
        scan.sweep.in = sp_slice(tile, &in, canvas.size[SP_Z], slice);
        scan.sweep.out = sp_slice(tile, &canvas, canvas.size[SP_Z], slice);
        scan.winners = sp_slice(tile, &winners, canvas.size[SP_Z], slice);
        if (patch.mask)
            scan.sweep.mask = patch.mask + ((char *)scan.sweep.in.data - in.data);
        sp_run_scan(tile, &scan);
    }
    sp_canvas_close(tile, &canvas);
    if (problem->op.index_order != SP_INDEX_NONE)
        write_indices(tile, &winners);
}

bool sp_can_scan(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    /* An index is derived from the tap's position, which is wrong for a filled padded cell. */
    if (op->index_order != SP_INDEX_NONE && op->fill != SP_FILL_IGNORED)
        return false;
    return sp_measure_window(&plan->problem).taps <= (double)sp_longest_scan(plan);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)weights;
    return sp_can_scan(plan);
}

/* Each tap loads a cell and its mask. */
static double cost(const sp_plan *plan)
{
    if (!sp_needs_tap_order(&plan->problem))
        return INFINITY; /* a fold does less */
    double cycles = 2 * sp_measure_window(&plan->problem).taps + sp_cost_of_lane_patch(plan);
    return cycles / (double)plan->kernels->lanes;
}

const sp_algorithm sp_scanning = {
    .name = "scanning",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_scan_state),
    .prepare = prepare,
    .run = sp_scan_tile,
};
