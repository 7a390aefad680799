#include "core/engine/weights.h"

#include "core/engine/tiling/convert.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"
#include "core/ops/quantization.h"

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

/* `values` as the kernels take them: in the lane type, and rounded if `rounds` is set. */
static const void *to_lanes(sp_plan *plan, sp_dtype dtype, const void *values, int64_t count,
                            bool rounds)
{
    if (dtype == plan->lane_type && !rounds)
        return values;
    char *lanes = sp_plan_allocate(plan, count, plan->lane_size);
    if (!lanes)
        return NULL;
    if (dtype != plan->lane_type) {
        sp_widen_to_lanes(plan->meter, plan, dtype, lanes, values, count);
        values = lanes;
    }
    if (rounds)
        sp_round_lanes(plan->meter, plan, lanes, values, count);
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

/* Finds the taps that a dilation or erosion uses, and whether their weights are all 0. A float
 * weight of -inf leaves its tap out, as a mask does. */
static bool classify_structuring_element(sp_plan *plan, sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int64_t taps = problem->filter_taps, channels = problem->geometry.filter_count / taps;
    int64_t tap_step = op->filter_layout == SP_TAPS_FIRST ? channels : 1;
    bool *takes_tap = sp_plan_allocate(plan, taps, sizeof *takes_tap);
    if (!takes_tap)
        return false;
    bool is_float = sp_dtype_kind(plan->lane_type) == 'f';
    bool is_alike = true, takes_all = true, has_weights = false;
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t channel = 0; channel < channels; channel++) {
            if (!sp_spend(plan->meter, STEPS_PER_WEIGHT))
                return false;
            sp_scalar weight = sp_load(plan->lane_type, weights->filter,
                                       tap * tap_step + channel * problem->filter.group);
            bool is_left_out = (op->mask && !op->mask[tap]) || (op->footprint && weight.u != 0);
            bool is_taken = !is_left_out && !(is_float && weight.f == -INFINITY);
            if (channel == 0)
                takes_tap[tap] = is_taken;
            is_alike &= is_taken == takes_tap[tap];
            takes_all &= is_taken;
            has_weights |= is_taken && weight.u != 0;
            weights->leaves_taps_out |= is_left_out;
        }
    }
    weights->takes_tap = is_alike ? takes_tap : NULL;
    weights->is_footprint = is_alike && !has_weights;
    weights->is_flat = takes_all && !has_weights;
    return true;
}

/* Gives the plan its own copy of the mask, and a filter of zeros if there is none. */
static bool load_mask(sp_plan *plan, const void **filter)
{
    sp_problem *problem = &plan->problem;
    problem->op.mask = sp_plan_copy(plan, SP_UINT8, problem->op.mask, problem->filter_taps);
    if (!problem->op.mask)
        return false;
    if (!*filter)
        *filter =
            sp_plan_copy(plan, problem->op.filter.dtype, NULL, problem->geometry.filter_count);
    return *filter != NULL;
}

static bool copy_integers(sp_plan *plan, sp_channel_integers *integers)
{
    if (integers->count == 0)
        return true;
    integers->values = sp_plan_copy(plan, SP_INT32, integers->values, integers->count);
    return integers->values != NULL;
}

/* Gives the plan its own copy of the bias and of each channel's parameters. The filter stays as it
 * is stored, since each algorithm packs it in a type of its own. */
static bool load_quantized(sp_plan *plan, const void *filter, const void *bias, sp_weights *weights)
{
    sp_op *op = &plan->problem.op;
    sp_quantization *q = &op->quantization;
    sp_channel_floats *scales = &q->filter_scales;
    if (scales->count > 0) {
        scales->values = sp_plan_copy(plan, SP_FLOAT32, scales->values, scales->count);
        if (!scales->values)
            return false;
    }
    if (!copy_integers(plan, &q->filter_zero_points))
        return false;
    if (!copy_integers(plan, &q->multipliers) || !copy_integers(plan, &q->shifts))
        return false;
    weights->filter = filter;
    weights->bias = plan->operands.bias =
        sp_plan_copy(plan, op->bias.dtype, bias, plan->problem.geometry.out_channels);
    return weights->bias != NULL;
}

bool sp_load_weights(sp_plan *plan, const void *filter, const void *bias, sp_weights *weights_out)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int64_t count = problem->geometry.filter_count, channels = problem->geometry.out_channels;
    *weights_out = (sp_weights){.is_flat = !problem->kind->has_filter};
    if (!problem->kind->has_filter)
        return true;
    if (sp_is_quantized(op))
        return load_quantized(plan, filter, bias, weights_out);
    if (op->mask && !load_mask(plan, &filter))
        return false;
    weights_out->filter = to_lanes(plan, op->filter.dtype, filter, count, plan->input.rounded);
    if (!weights_out->filter)
        return false;
    if (!problem->kind->is_convolution)
        return classify_structuring_element(plan, weights_out);
    weights_out->stats = measure_filter(plan, weights_out->filter, count);
    plan->operands.bias = sp_plan_copy(plan, op->bias.dtype, bias, channels);
    if (!plan->operands.bias)
        return false;
    weights_out->bias =
        to_lanes(plan, op->bias.dtype, plan->operands.bias, channels, plan->output.rounded);
    return weights_out->bias != NULL;
}
