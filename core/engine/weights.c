#include "core/engine/weights.h"

#include "core/engine/tiling/convert.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

#include <math.h>

enum { STEPS_PER_WEIGHT = 16 };

const void *sp_plan_copy(sp_plan *plan, sp_dtype dtype, const void *values, int64_t count)
{
    int64_t size = (int64_t)sp_dtype_size(dtype);
    void *copy = sp_plan_allocate(plan, count, size);
    if (!copy)
        return NULL;
    const sp_kernels *kernels = sp_kernels_for(dtype, SP_ISA_DEFAULT);
    return sp_copy_run(plan->meter, kernels, size, copy, values, count) ? copy : NULL;
}

/* `values` as the kernels take them: in the lane type, and rounded to half if the op asks. */
static const void *to_lanes(sp_plan *plan, sp_dtype dtype, const void *values, int64_t count)
{
    if (dtype == plan->lane_type && plan->problem.value_type != SP_FLOAT16)
        return values;
    char *lanes = sp_plan_allocate(plan, count, plan->lane_size);
    if (!lanes)
        return NULL;
    if (dtype != plan->lane_type)
        sp_widen_to_lanes(plan->meter, plan, dtype, lanes, values, count);
    else
        sp_round_to_half(plan->meter, plan, lanes, values, count);
    return plan->meter->stopped ? NULL : lanes;
}

static sp_filter_stats measure_filter(const sp_plan *plan, const char *lanes, int64_t count)
{
    sp_filter_stats all = {.smallest = INFINITY, .has_few_bits = true};
    for (int64_t done = 0, batch; (batch = sp_next_batch(plan->meter, count - done));
         done += batch) {
        sp_filter_stats part = plan->kernels->measure_filter(lanes + done * plan->lane_size, batch);
        all.largest = fmax(all.largest, part.largest);
        all.smallest = fmin(all.smallest, part.smallest);
        all.has_few_bits &= part.has_few_bits;
    }
    return all;
}

/* Sets is_flat and is_footprint. A float weight of -inf leaves its tap out, as a footprint does. */
static void classify_structuring_element(const sp_plan *plan, sp_weights *weights)
{
    const sp_op *op = &plan->problem.op;
    int64_t channels = op->filter_layout == SP_TAPS_ONLY ? 1 : op->channels;
    int64_t count = plan->problem.geometry.filter_count, taps = count / channels;
    bool is_float = sp_dtype_kind(plan->lane_type) == 'f';
    weights->is_flat = weights->is_footprint = true;
    for (int64_t i = 0; i < count && sp_spend(plan->meter, STEPS_PER_WEIGHT); i++) {
        sp_scalar weight = sp_load(plan->lane_type, weights->filter, i);
        int64_t in_first_channel = op->filter_layout == SP_TAPS_FIRST ? i - i % channels : i % taps;
        bool is_left_out = op->footprint || (is_float && weight.f == -INFINITY);
        weights->is_flat &= weight.u == 0;
        weights->is_footprint &= weight.u == 0 || is_left_out;
        weights->is_footprint &=
            weight.u == sp_load(plan->lane_type, weights->filter, in_first_channel).u;
        if (!weights->is_footprint)
            return;
    }
}

bool sp_load_weights(sp_plan *plan, const void *filter, const void *bias, sp_weights *weights_out)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int64_t count = problem->geometry.filter_count, channels = problem->geometry.out_channels;
    *weights_out = (sp_weights){.is_flat = !problem->kind->has_filter};
    if (!problem->kind->has_filter)
        return true;
    weights_out->filter = to_lanes(plan, op->filter.dtype, filter, count);
    if (!weights_out->filter)
        return false;
    if (!problem->kind->is_convolution) {
        classify_structuring_element(plan, weights_out);
        return true;
    }
    weights_out->stats = measure_filter(plan, weights_out->filter, count);
    plan->operands.bias = sp_plan_copy(plan, op->bias.dtype, bias, channels);
    if (!plan->operands.bias)
        return false;
    weights_out->bias = to_lanes(plan, op->bias.dtype, plan->operands.bias, channels);
    return weights_out->bias != NULL;
}
