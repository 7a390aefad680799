#include "core/engine/quantized/groups.h"

#include "core/base/arith.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"
#include "core/ops/quantization.h"

static int64_t count_merged(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    if (problem->op.filter_layout == SP_TAPS_ONLY)
        return 1;
    int64_t count = sp_max(plan->quantized_kernels->lanes / problem->group_out, 1);
    while (problem->geometry.groups % count != 0)
        count--;
    return count;
}

/* In either layout, a filter's taps lie evenly apart. */
static int64_t tap_step(const sp_problem *problem)
{
    return problem->filter.axes[problem->op.rank - 1];
}

static bool copy_bytes(sp_plan *plan, void *to, const void *from, const sp_span *spans, int axes)
{
    return sp_copy_box(plan->meter, sp_kernels_for(SP_UINT8, SP_ISA_DEFAULT), 1, to, from, spans,
                       axes);
}

static bool fill_with_zero_points(sp_plan *plan, const sp_problem *merged, void *filter)
{
    int64_t channels = merged->geometry.out_channels;
    uint8_t *zero_points = sp_plan_allocate(plan, channels, 1);
    if (!zero_points)
        return false;
    for (int64_t i = 0; i < channels && sp_spend(plan->meter, 1); i++)
        zero_points[i] = (uint8_t)sp_integer_of(merged->op.quantization.filter_zero_points, i);
    const sp_span spans[] = {
        {merged->filter_taps, tap_step(merged), 0},
        {merged->geometry.groups, merged->filter.group, merged->group_out},
        {merged->group_in, merged->filter.in, 0},
        {merged->group_out, merged->filter.out, 1},
    };
    return copy_bytes(plan, filter, zero_points, spans, 4);
}

bool sp_merge_groups(sp_plan *plan, sp_weights *weights)
{
    const sp_problem *old = &plan->problem;
    int64_t count = count_merged(plan);
    sp_op op = sp_uncropped_op(old);
    op.groups /= count;
    sp_problem merged;
    if (count == 1 || !sp_problem_init(&merged, &op, NULL))
        return true;
    void *filter = sp_plan_allocate(plan, merged.geometry.filter_count, 1);
    if (!filter || !fill_with_zero_points(plan, &merged, filter))
        return false;
    const sp_filter_steps *to = &merged.filter, *from = &old->filter;
    const sp_span spans[] = {
        {old->filter_taps, tap_step(&merged), tap_step(old)},
        {op.groups, to->group, count * from->group},
        {count, old->group_in * to->in + old->group_out * to->out, from->group},
        {old->group_in, to->in, from->in},
        {old->group_out, to->out, from->out},
    };
    if (!copy_bytes(plan, filter, weights->filter, spans, 5))
        return false;
    plan->problem = merged;
    weights->filter = filter;
    return true;
}
