#include "core/ops/problem.h"

#include "core/base/arith.h"
#include "core/base/bfloat.h"
#include "core/ops/geometry.h"
#include "core/ops/precision.h"
#include "core/ops/quantization.h"
#include "core/ops/quantization_checks.h"

#include <inttypes.h>
#include <math.h>

static bool check_enums(const sp_op *op, sp_error *error)
{
    const struct {
        const char *field;
        unsigned value, last;
    } enums[] = {
        {"kind", op->kind, SP_KIND_COUNT - 1},
        {"dtype", op->dtype, SP_DTYPE_COUNT - 1},
        {"layout", op->layout, SP_CHANNELS_FIRST},
        {"filter_layout", op->filter_layout, SP_TAPS_ONLY},
        {"pad_mode", op->pad_mode, SP_PAD_EXPLICIT},
        {"fill", op->fill, SP_FILL_WRAP},
        {"nan_rule", op->nan_rule, SP_NAN_RESTARTS},
        {"index_order", op->index_order, SP_INDEX_BATCH_CHANNEL_REVERSED},
        {"precision", op->precision, SP_PRECISION_COUNT - 1},
        {"rounding", op->quantization.rounding, SP_ROUNDING_COUNT - 1},
    };
    for (size_t i = 0; i < sizeof enums / sizeof *enums; i++)
        if (enums[i].value > enums[i].last)
            return sp_fail(error, SP_VALUE_ERROR, enums[i].field, "%s must be in 0..%u, got %u",
                           enums[i].field, enums[i].last, enums[i].value);
    return true;
}

static bool check_operand(const sp_op *op, const sp_operand *operand, const char *name,
                          sp_error *error)
{
    /* Without its flag a value would be ignored, and the tensor would be misread. */
    if ((operand->dtype && !operand->has_dtype) || (operand->layout && !operand->has_layout))
        return sp_fail(error, SP_VALUE_ERROR, name,
                       "%s.dtype needs has_dtype, and %s.layout needs has_layout", name, name);
    sp_dtype dtype = sp_operand_dtype(op, operand);
    bool converts = op->dtype == SP_FLOAT32 && (sp_is_short_float(dtype) || dtype == SP_UINT8);
    if (dtype != op->dtype && !converts && !sp_is_quantized(op))
        return sp_fail(error, SP_TYPE_ERROR, name,
                       "the op is %s and its %s %s, but only a float32 op converts, and only "
                       "float16, bfloat16 and uint8",
                       sp_dtype_name(op->dtype), name, sp_dtype_name(dtype));
    if (operand->has_layout && (operand == &op->filter || operand == &op->bias))
        return sp_fail(error, SP_VALUE_ERROR, name,
                       "the %s takes no layout; filter_layout orders the filter's axes", name);
    if ((unsigned)operand->layout > SP_CHANNELS_FIRST)
        return sp_fail(error, SP_VALUE_ERROR, name, "%u is no layout", operand->layout);
    return true;
}

static bool check_operands(const sp_op *op, sp_error *error)
{
    const sp_operand *operands[] = {&op->input, &op->filter, &op->bias, &op->output};
    static const char *const names[] = {"input", "filter", "bias", "output"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!check_operand(op, operands[i], names[i], error))
            return false;
    return true;
}

static bool check_options(const sp_op *op, sp_error *error)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    if (op->rank < 1 || op->rank > SP_MAX_RANK)
        return sp_fail(error, SP_VALUE_ERROR, "rank", "rank must be in 1..%d, got %d", SP_MAX_RANK,
                       op->rank);
    if (kind->reduction == SP_WINDOW_SUM && sp_dtype_kind(op->dtype) != 'f' && !sp_is_quantized(op))
        return sp_fail(error, SP_TYPE_ERROR, "dtype",
                       "%s takes float16, float32 or float64, got %s; set dtype to convert",
                       kind->name, sp_dtype_name(op->dtype));
    sp_dtype value_type = sp_value_type(op->dtype, op->precision);
    if (sp_is_short_float(op->dtype) && value_type != op->dtype)
        return sp_fail(error, SP_TYPE_ERROR, "precision",
                       "a %s op cannot have the precision %s; set dtype to convert",
                       sp_dtype_name(op->dtype), sp_dtype_name(value_type));
    if (kind->check && !kind->check(op, error))
        return false;
    if (!kind->takes_indices && op->index_order != SP_INDEX_NONE)
        return sp_fail(error, SP_VALUE_ERROR, "index_order", "only a max pool has indices");
    if (!kind->takes_divisor && op->divisor != 0)
        return sp_fail(error, SP_VALUE_ERROR, "divisor", "only an average pool has a divisor");
    if (!kind->takes_norm && op->norm.p != 0)
        return sp_fail(error, SP_VALUE_ERROR, "p", "only an Lp pool has a p");
    if (!kind->takes_footprint && (op->footprint || op->mask))
        return sp_fail(error, SP_VALUE_ERROR, "footprint",
                       "only dilation and erosion have a footprint");
    return check_operands(op, error);
}

static bool resolve_channels(const sp_op *op, sp_geometry *geometry, sp_error *error)
{
    bool is_convolution = sp_kind_info_of(op->kind)->is_convolution;
    int64_t out = geometry->out_channels = is_convolution ? op->out_channels : op->channels;
    int64_t groups = geometry->groups = is_convolution ? op->groups : op->channels;
    if (op->batch < 0 || op->channels < 1)
        return sp_fail(error, SP_VALUE_ERROR, "input",
                       "the input needs a batch of 0 or more and 1 or more channels, got %" PRId64
                       " and %" PRId64,
                       op->batch, op->channels);
    if (out < 1)
        return sp_fail(error, SP_VALUE_ERROR, "filter",
                       "the filter needs 1 or more output channels, got %" PRId64, out);
    if (groups < 1 || op->channels % groups != 0 || out % groups != 0)
        return sp_fail(error, SP_VALUE_ERROR, "groups",
                       "the number of groups must divide the %" PRId64 " input and %" PRId64
                       " output channels, got %" PRId64,
                       op->channels, out, groups);
    if (op->filter_layout == SP_TAPS_ONLY && (groups != op->channels || groups != out))
        return sp_fail(error, SP_VALUE_ERROR, "groups",
                       "a filter of spatial axes alone needs one group per channel, %" PRId64
                       ", got %" PRId64,
                       op->channels, groups);
    return true;
}

static bool count_elements(const sp_op *op, sp_geometry *geometry, sp_error *error)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    /* Counted per image first, so that an empty batch cannot hide an overflow. */
    int64_t input = op->channels, padded = op->channels, output = geometry->out_channels, taps = 1;
    for (int i = 0; i < op->rank; i++) {
        const sp_extent *extent = &geometry->axes[i];
        int64_t read = kind->is_transposed ? op->axes[i].input + extent->effective_kernel
                                           : extent->padded + extent->overhang;
        input = sp_times(input, op->axes[i].input);
        padded = sp_times(padded, read);
        output = sp_times(output, extent->output);
        taps = sp_times(taps, op->axes[i].kernel);
    }
    if (!kind->has_filter)
        geometry->filter_count = 0;
    else if (op->filter_layout == SP_TAPS_ONLY)
        geometry->filter_count = taps;
    else
        geometry->filter_count =
            sp_times(sp_times(taps, op->channels / geometry->groups), geometry->out_channels);
    geometry->input_count = sp_times(op->batch, input);
    geometry->padded_count = sp_times(op->batch, padded);
    geometry->output_count = sp_times(op->batch, output);

    int64_t largest = sp_times(sp_max(op->batch, 1), sp_max(sp_max(input, padded), output));
    if (sp_max(largest, geometry->filter_count) == SP_SIZE_LIMIT)
        return sp_fail(error, SP_TOO_LARGE, "input",
                       "the padded input, the filter or the output has 2^56 elements or more");
    return true;
}

bool sp_resolve(const sp_op *op, sp_geometry *geometry_out, sp_error *error)
{
    sp_geometry geometry = {0};
    if (!check_enums(op, error))
        return false;
    if (!check_options(op, error))
        return false;
    if (!resolve_channels(op, &geometry, error))
        return false;
    if (!sp_check_quantization(op, geometry.out_channels, error))
        return false;
    for (int i = 0; i < op->rank; i++)
        if (!sp_kind_info_of(op->kind)->resolve_axis(op, i, &geometry.axes[i], error))
            return false;
    if (!count_elements(op, &geometry, error))
        return false;
    *geometry_out = geometry;
    return true;
}

static sp_steps tensor_steps(sp_layout layout, int64_t channels, int rank, const int64_t *sizes)
{
    sp_steps steps = {0};
    int64_t step = layout == SP_CHANNELS_LAST ? channels : 1;
    for (int i = rank - 1; i >= 0; i--) {
        steps.axes[i] = step;
        step *= sizes[i];
    }
    steps.channel = layout == SP_CHANNELS_LAST ? 1 : step;
    steps.batch = layout == SP_CHANNELS_LAST ? step : step * channels;
    return steps;
}

static sp_steps index_steps(const sp_op *op, const int64_t *sizes)
{
    sp_index_order order = op->index_order;
    bool last = order == SP_INDEX_SPATIAL_CHANNEL || order == SP_INDEX_BATCH_SPATIAL_CHANNEL;
    sp_steps steps =
        tensor_steps(last ? SP_CHANNELS_LAST : SP_CHANNELS_FIRST, op->channels, op->rank, sizes);
    if (order == SP_INDEX_SPATIAL)
        steps.channel = 0;
    if (order == SP_INDEX_SPATIAL || order == SP_INDEX_SPATIAL_CHANNEL ||
        order == SP_INDEX_CHANNEL_SPATIAL)
        steps.batch = 0;
    if (order == SP_INDEX_BATCH_CHANNEL_REVERSED)
        for (int i = 0; i < op->rank; i++)
            steps.axes[i] = i == 0 ? 1 : steps.axes[i - 1] * sizes[i - 1];
    return steps;
}

static sp_filter_steps filter_steps(const sp_problem *problem, const int64_t *kernel)
{
    const sp_op *op = &problem->op;
    bool transposed = problem->kind->is_transposed;
    /* One channel axis of the filter spans all groups, and the other a single group. */
    int64_t all_groups = transposed ? op->channels : problem->geometry.out_channels;
    int64_t one_group = transposed ? problem->group_out : problem->group_in;
    sp_steps taps = tensor_steps(SP_CHANNELS_FIRST, one_group, op->rank, kernel);
    int64_t all_step = taps.batch, one_step = taps.channel;
    if (op->filter_layout == SP_TAPS_FIRST) {
        taps = tensor_steps(SP_CHANNELS_LAST, all_groups * one_group, op->rank, kernel);
        all_step = 1;
        one_step = all_groups;
    } else if (op->filter_layout == SP_TAPS_ONLY) {
        all_step = one_step = 0;
    }
    sp_filter_steps steps = {
        .group = all_step * (all_groups / problem->geometry.groups),
        .in = transposed ? all_step : one_step,
        .out = transposed ? one_step : all_step,
    };
    for (int i = 0; i < op->rank; i++) {
        steps.axes[i] = problem->kind->reverses_filter ? -taps.axes[i] : taps.axes[i];
        steps.first += problem->kind->reverses_filter ? (kernel[i] - 1) * taps.axes[i] : 0;
    }
    return steps;
}

/* Inverts the dilation modulo the stride, by the extended Euclidean algorithm. */
static sp_tap_cycle tap_cycle(const sp_axis *axis)
{
    int64_t remainder = axis->stride, next_remainder = axis->dilation;
    int64_t factor = 0, next_factor = 1; /* remainder = factor x dilation, modulo the stride */
    while (next_remainder != 0) {
        int64_t quotient = remainder / next_remainder;
        int64_t new_remainder = remainder - quotient * next_remainder;
        int64_t new_factor = factor - quotient * next_factor;
        remainder = next_remainder;
        factor = next_factor;
        next_remainder = new_remainder;
        next_factor = new_factor;
    }
    int64_t period = axis->stride / remainder;
    return (sp_tap_cycle){remainder, period, sp_mod(factor, period)};
}

static sp_scalar identity_of(const sp_op *op, sp_dtype type)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    if (kind->reduction == SP_WINDOW_SUM || kind->reduction == SP_WINDOW_LAST)
        return (sp_scalar){0};
    if (kind->reduction == SP_WINDOW_MIN)
        return sp_dtype_highest(type);
    if (kind->takes_nan_rule && sp_dtype_kind(type) == 'f' && op->unbounded)
        return (sp_scalar){.f = -INFINITY};
    return sp_dtype_lowest(type);
}

static sp_operand fill_in(const sp_op *op, const sp_operand *operand, bool has_layout)
{
    return (sp_operand){.has_dtype = true,
                        .has_layout = has_layout,
                        .dtype = sp_operand_dtype(op, operand),
                        .layout = has_layout ? sp_operand_layout(op, operand) : operand->layout};
}

static sp_scalar round_input(const sp_problem *problem, sp_scalar value)
{
    if (problem->rounding == SP_PRECISION_TF32)
        return (sp_scalar){.f = sp_round_to_tf32(value.f)};
    return sp_narrow(problem->value_type, value);
}

sp_scalar sp_load_operand(const sp_problem *problem, const sp_operand *operand, const void *tensor,
                          int64_t index)
{
    sp_scalar value = sp_load(operand->dtype, tensor, index);
    if (sp_is_quantized(&problem->op))
        return value;
    if (operand->dtype == SP_UINT8 && problem->op.dtype != SP_UINT8)
        value.f = (double)value.u;
    if (operand == &problem->op.bias)
        return sp_narrow(problem->value_type, value);
    return round_input(problem, value);
}

/* Makes an adaptive pool an ordinary one if its output divides its input on every axis. */
static void simplify_adaptive_pool(sp_problem *problem)
{
    sp_op *op = &problem->op;
    for (int i = 0; i < op->rank; i++)
        if (op->axes[i].input % problem->geometry.axes[i].output != 0)
            return;
    for (int i = 0; i < op->rank; i++) {
        int64_t window = problem->geometry.axes[i].effective_kernel;
        op->axes[i] = (sp_axis){op->axes[i].input, window, window, .dilation = 1};
    }
    op->kind = problem->kind->even_kind;
    problem->kind = sp_kind_info_of(op->kind);
}

static void set_steps(sp_problem *problem)
{
    const sp_op *op = &problem->op;
    const sp_geometry *geometry = &problem->geometry;
    int64_t inputs[SP_MAX_RANK] = {0}, outputs[SP_MAX_RANK] = {0}, kernel[SP_MAX_RANK] = {0};
    problem->filter_taps = 1;
    for (int i = 0; i < op->rank; i++) {
        inputs[i] = op->axes[i].input;
        outputs[i] = geometry->axes[i].output;
        kernel[i] = op->axes[i].kernel;
        problem->filter_taps = sp_times(problem->filter_taps, kernel[i]);
        if (problem->kind->is_transposed)
            problem->cycles[i] = tap_cycle(&op->axes[i]);
    }
    problem->group_in = op->channels / geometry->groups;
    problem->group_out = geometry->out_channels / geometry->groups;
    problem->input = tensor_steps(op->input.layout, op->channels, op->rank, inputs);
    problem->output = tensor_steps(op->output.layout, geometry->out_channels, op->rank, outputs);
    problem->index = index_steps(op, problem->kind->reads_indices ? outputs : inputs);
    if (problem->kind->has_filter)
        problem->filter = filter_steps(problem, kernel);
}

/* Turns negative padding into a smaller input that has the steps of the whole one. */
static void crop_input(sp_problem *problem)
{
    for (int i = 0; i < problem->op.rank; i++) {
        sp_axis *axis = &problem->op.axes[i];
        sp_crop crop = {-sp_min(axis->before, 0), -sp_min(axis->after, 0)};
        problem->crops[i] = crop;
        axis->input -= crop.before + crop.after;
        axis->before += crop.before;
        axis->after += crop.after;
        problem->geometry.axes[i].before += crop.before;
        problem->geometry.axes[i].after += crop.after;
        problem->first_input += crop.before * problem->input.axes[i];
        problem->first_index += crop.before * problem->index.axes[i];
    }
}

sp_op sp_uncropped_op(const sp_problem *problem)
{
    sp_op op = problem->op;
    for (int i = 0; i < op.rank; i++) {
        op.axes[i].input += problem->crops[i].before + problem->crops[i].after;
        op.axes[i].before -= problem->crops[i].before;
        op.axes[i].after -= problem->crops[i].after;
    }
    return op;
}

static sp_precision rounding_of(const sp_problem *problem)
{
    const sp_op *op = &problem->op;
    if (sp_is_quantized(op))
        return SP_PRECISION_NATIVE;
    if (op->precision == SP_PRECISION_TF32 && problem->kind->is_convolution)
        return sp_is_short_float(op->dtype) ? SP_PRECISION_NATIVE : SP_PRECISION_TF32;
    return problem->value_type == op->dtype ? SP_PRECISION_NATIVE : op->precision;
}

bool sp_problem_init(sp_problem *problem, const sp_op *op, sp_error *error)
{
    *problem = (sp_problem){.op = *op};
    if (!sp_resolve(op, &problem->geometry, error))
        return false;

    problem->kind = sp_kind_info_of(op->kind);
    problem->op.input = fill_in(op, &op->input, true);
    problem->op.filter = fill_in(op, &op->filter, false);
    problem->op.bias = fill_in(op, &op->bias, false);
    problem->op.output = fill_in(op, &op->output, true);
    if (problem->kind->is_adaptive)
        simplify_adaptive_pool(problem);
    set_steps(problem);
    crop_input(problem);

    problem->value_type = sp_value_type(op->dtype, op->precision);
    problem->rounding = rounding_of(problem);
    problem->identity = identity_of(op, problem->value_type);
    problem->op.fill_value = round_input(problem, op->fill_value);
    return true;
}

bool sp_check_weights(const sp_problem *problem, const void *filter, const void *bias,
                      sp_error *error)
{
    if (!filter && !problem->op.mask && problem->kind->has_filter)
        return sp_fail(error, SP_VALUE_ERROR, "filter", "this op needs a filter");
    if (bias && !problem->kind->is_convolution)
        return sp_fail(error, SP_VALUE_ERROR, "bias", "%s takes no bias", problem->kind->name);
    return true;
}
