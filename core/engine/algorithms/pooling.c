/* Unweighted windows: max, average and Lp pools, and flat dilation and erosion.
 *
 * A small window is folded in one step, and a larger one axis by axis. An axis that runs across
 * the lanes can use the sliding kernel (fold_tmpl.h). Any other is folded in levels: first every
 * few neighbouring taps, then every few of those results. Unlike a running sum, neither lets a cell
 * outside a window touch its result. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/pooling_folds.h"
#include "core/engine/algorithms/pooling_method.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/norms.h"
#include "core/engine/tiling/sweeps.h"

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
    (void)weights;
    bool sums = plan->problem.kind->reduction == SP_WINDOW_SUM;
    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    sp_pooling_state *state = pass->state;
    state->longest_slide = sums ? SP_LONGEST_FOLD : SP_LONGEST_SLIDE;
    int64_t levels, offsets = sp_folds_whole_window(pass) ? sp_pass_taps(pass) : 1;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        /* Neighbouring tiles both read the cells between them: a tile must be larger than that. */
        const sp_line *line = &pass->lines[axis];
        tiling.least[axis] =
            sp_max(tiling.least[axis], (line->taps < 64 ? 4 : 2) * (line->taps - 1) / line->stride);
        offsets = sp_max(offsets, line->taps);
    }
    pass->may_omit_padding = can_omit_padding(plan, pass);
    tiling.peel_borders &= !pass->may_omit_padding;
    tiling.align[SP_Y] = 1;
    tiling.ignores_threads = sums && !sp_folds_whole_window(pass);
    tiling.work = sp_count_loads(pass, &levels) * (double)plan->lane_size / 2;
    sp_prepare_norm(plan, pass, &tiling);
    sp_cut(plan, pass, &tiling);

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

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    return weights->is_flat && !sp_needs_tap_order(&plan->problem);
}

static double cost(const sp_plan *plan)
{
    return sp_measure_window(&plan->problem).separable_taps / (double)plan->kernels->lanes;
}

const sp_algorithm sp_pooling = {
    .name = "pooling",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_pooling_state),
    .prepare = prepare,
    .run = sp_pool_tile,
};
