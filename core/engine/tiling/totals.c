#include "core/engine/tiling/totals.h"

#include "core/engine/tiling/tiles.h"

#include <assert.h>
#include <string.h>

void sp_reserve_totals(const sp_plan *plan, sp_pass *pass)
{
    int64_t count = SP_TOTAL_VECTORS * plan->kernels->lanes;
    bool is_float = sp_dtype_kind(plan->lane_type) == 'f';
    pass->slots.partial = sp_reserve(pass, count, plan->lane_size);
    pass->slots.totals =
        sp_reserve(pass, count, is_float ? (int64_t)sizeof(double) : plan->lane_size);
}

sp_totals sp_totals_open(const sp_tile *tile, sp_fold_op op, int64_t count)
{
    const sp_slots *slots = &tile->pass->slots;
    assert(slots->totals > 0 && count <= SP_TOTAL_VECTORS * tile->plan->kernels->lanes);
    return (sp_totals){tile, op, count, tile->scratch + slots->partial,
                       tile->scratch + slots->totals};
}

/* A maximum or minimum does not round, so its running results stay lanes. */
static void add_extremes(const sp_totals *totals)
{
    const sp_plan *plan = totals->tile->plan;
    if (!totals->begun) {
        memcpy(totals->running, totals->partial, (size_t)(totals->count * plan->lane_size));
        return;
    }
    const int64_t offsets[] = {0, (totals->partial - totals->running) / plan->lane_size};
    sp_sweep both = {.in.data = totals->running,
                     .out.data = totals->running,
                     .rows = 1,
                     .cells = 1,
                     .length = totals->count,
                     .offsets = offsets,
                     .count = 2,
                     .start = plan->problem.identity};
    plan->kernels->fold(&(sp_fold){both, totals->op});
}

void sp_totals_add(sp_totals *totals)
{
    if (totals->op == SP_FOLD_SUM)
        totals->tile->plan->kernels->add_to_totals((double *)totals->running, totals->partial,
                                                   totals->count, !totals->begun);
    else
        add_extremes(totals);
    totals->begun = true;
}

char *sp_totals_close(const sp_totals *totals)
{
    if (totals->op != SP_FOLD_SUM)
        return totals->running;
    totals->tile->plan->kernels->round_totals(totals->partial, (const double *)totals->running,
                                              totals->count);
    return totals->partial;
}
