#include "core/ops/quantization_checks.h"

#include "core/ops/kinds.h"
#include "core/ops/operands.h"
#include "core/ops/quantization.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const sp_rounding_info rules[SP_ROUNDING_COUNT] = {
    [SP_UNQUANTIZED] = {"unknown"},
    [SP_ROUND_NONE] = {"none", .convolves = true, .averages = true},
    [SP_ROUND_DOUBLE] = {"double", .convolves = true, .has_multiplier = true},
    [SP_ROUND_DOUBLE_UP] = {"double_up", .convolves = true, .has_multiplier = true},
    [SP_ROUND_SINGLE] = {"single", .convolves = true, .has_multiplier = true},
    [SP_ROUND_SINGLE16] = {"single16", .convolves = true, .has_multiplier = true},
    [SP_ROUND_FLOAT] = {"float", .convolves = true, .averages = true},
    [SP_ROUND_FBGEMM] = {"fbgemm", .convolves = true},
    [SP_ROUND_QNNPACK] = {"qnnpack", .convolves = true},
    [SP_ROUND_ONEDNN] = {"onednn", .convolves = true},
    [SP_ROUND_AWAY] = {"away", .averages = true},
    [SP_ROUND_FLOAT_GLOBAL] = {"float_global", .averages = true},
    [SP_ROUND_FLOAT_OFFSET] = {"float_offset", .averages = true},
    [SP_ROUND_DEQUANTIZED] = {"dequantized", .averages = true},
};

sp_rounding_info sp_rounding_info_of(sp_rounding rule)
{
    return rules[(unsigned)rule < SP_ROUNDING_COUNT ? rule : SP_UNQUANTIZED];
}

/* ---- Types and rules ---- */

static bool is_byte(sp_dtype dtype)
{
    return dtype == SP_INT8 || dtype == SP_UINT8;
}

static bool refuse_type(const char *field, const char *allowed, sp_dtype dtype, sp_error *error)
{
    return sp_fail(error, SP_TYPE_ERROR, field, "the %s of this quantized op must be %s, got %s",
                   field, allowed, sp_dtype_name(dtype));
}

static bool check_types(const sp_op *op, const sp_kind_info *kind, sp_error *error)
{
    sp_dtype input = sp_operand_dtype(op, &op->input), filter = sp_operand_dtype(op, &op->filter);
    sp_dtype bias = sp_operand_dtype(op, &op->bias), output = sp_operand_dtype(op, &op->output);
    if (!is_byte(op->dtype) && op->dtype != SP_INT16)
        return refuse_type("dtype", "int8, uint8 or int16", op->dtype, error);
    if (input != op->dtype)
        return refuse_type("input", sp_dtype_name(op->dtype), input, error);
    if (!is_byte(filter))
        return refuse_type("filter", "int8 or uint8", filter, error);
    if (bias != SP_INT32 && bias != SP_FLOAT32 && bias != sp_quantized_dtype(op, &op->bias))
        return refuse_type("bias", is_byte(input) ? "int32 or float32" : "int64, int32 or float32",
                           bias, error);
    sp_dtype usual = sp_quantized_dtype(op, &op->output);
    if (kind->is_convolution && is_byte(usual))
        return is_byte(output) ? true : refuse_type("output", "int8 or uint8", output, error);
    return output == usual ? true : refuse_type("output", sp_dtype_name(usual), output, error);
}

static bool check_rule(const sp_op *op, const sp_kind_info *kind, sp_error *error)
{
    sp_rounding rule = op->quantization.rounding;
    if (!kind->reduce_quantized)
        return sp_fail(error, SP_VALUE_ERROR, "rounding", "%s cannot be quantized", kind->name);
    bool suits = rule == SP_ROUND_NONE;
    if (kind->reduction == SP_WINDOW_SUM)
        suits = kind->is_convolution ? rules[rule].convolves : rules[rule].averages;
    if (!suits)
        return sp_fail(error, SP_VALUE_ERROR, "rounding", "%s is no rounding rule of %s",
                       rules[rule].name, kind->name);
    return true;
}

/* ---- Parameters ---- */

static bool check_counts(const sp_quantization *q, const sp_kind_info *kind, int64_t channels,
                         sp_error *error)
{
    const struct {
        const char *field;
        const void *values;
        int64_t count;
    } lists[] = {
        {"filter_scale", q->filter_scales.values, q->filter_scales.count},
        {"filter_zero_point", q->filter_zero_points.values, q->filter_zero_points.count},
        {"output_multiplier", q->multipliers.values, q->multipliers.count},
        {"output_shift", q->shifts.values, q->shifts.count},
    };
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const char *field = lists[i].field;
        int64_t count = lists[i].count;
        if ((count == 0) != (lists[i].values == NULL))
            return sp_fail(error, SP_VALUE_ERROR, field, "%s needs both values and a count", field);
        if (count != 0 && !kind->is_convolution)
            return sp_fail(error, SP_VALUE_ERROR, field, "%s takes no %s", kind->name, field);
        if (count != 0 && count != 1 && count != channels)
            return sp_fail(error, SP_VALUE_ERROR, field,
                           "%s needs one value, or one for each of the %" PRId64
                           " output channels, got %" PRId64,
                           field, channels, count);
    }
    return true;
}

static bool check_range(const char *field, sp_channel_integers integers, sp_bounds range,
                        sp_error *error)
{
    for (int64_t i = 0; i < integers.count; i++)
        if (integers.values[i] < range.low || integers.values[i] > range.high)
            return sp_fail(error, SP_VALUE_ERROR, field,
                           "%s must be in %" PRId64 "..%" PRId64 ", got %" PRId32, field, range.low,
                           range.high, integers.values[i]);
    return true;
}

static sp_bounds range_of(sp_dtype dtype)
{
    return (sp_bounds){sp_dtype_lowest(dtype).i, sp_dtype_highest(dtype).i};
}

static bool check_zero_point(const char *field, const int32_t *value, sp_dtype dtype,
                             sp_error *error)
{
    if (!is_byte(dtype) && *value != 0)
        return sp_fail(error, SP_VALUE_ERROR, field, "%s must be 0 for %s, got %" PRId32, field,
                       sp_dtype_name(dtype), *value);
    return check_range(field, (sp_channel_integers){value, 1}, range_of(dtype), error);
}

static bool check_zero_points(const sp_op *op, sp_error *error)
{
    const sp_quantization *q = &op->quantization;
    if (!check_zero_point("input_zero_point", &q->input_zero_point, op->dtype, error))
        return false;
    if (!check_zero_point("output_zero_point", &q->output_zero_point,
                          sp_operand_dtype(op, &op->output), error))
        return false;
    return check_range("filter_zero_point", q->filter_zero_points,
                       range_of(sp_operand_dtype(op, &op->filter)), error);
}

static bool check_multipliers(const sp_quantization *q, sp_error *error)
{
    if ((q->multipliers.count == 0) != (q->shifts.count == 0))
        return sp_fail(error, SP_VALUE_ERROR,
                       q->shifts.count ? "output_multiplier" : "output_shift",
                       "output_multiplier and output_shift need each other");
    if (q->multipliers.count > 0 && !rules[q->rounding].has_multiplier)
        return sp_fail(error, SP_VALUE_ERROR, "rounding", "the rule %s takes no output_multiplier",
                       rules[q->rounding].name);
    if (!check_range("output_multiplier", q->multipliers, (sp_bounds){0, INT32_MAX}, error))
        return false;
    return check_range("output_shift", q->shifts, (sp_bounds){SP_LEAST_SHIFT, SP_MOST_SHIFT},
                       error);
}

/* A subnormal scale is refused, since its reciprocal may be infinite. */
static bool check_scale(const char *field, float scale, sp_error *error)
{
    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return sp_fail(error, SP_VALUE_ERROR, field,
                       "%s must be a positive, normal and finite float32, got %g", field, scale);
    return true;
}

static bool has_scales(const sp_quantization *q)
{
    return q->input_scale != 0 || q->output_scale != 0 || q->filter_scales.count > 0;
}

static bool check_scales(const sp_quantization *q, sp_error *error)
{
    if (!check_scale("input_scale", q->input_scale, error))
        return false;
    if (!check_scale("output_scale", q->output_scale, error))
        return false;
    for (int64_t i = 0; i == 0 || i < q->filter_scales.count; i++) {
        float scale = sp_filter_scale_of(q, i), product = q->input_scale * scale;
        if (!check_scale("filter_scale", scale, error))
            return false;
        if (!isnormal(product))
            return sp_fail(error, SP_VALUE_ERROR, "filter_scale",
                           "input_scale x filter_scale is %g, which float32 cannot hold",
                           (double)q->input_scale * scale);
        if (product / q->output_scale >= (float)(1 << SP_MOST_SHIFT))
            return sp_fail(error, SP_VALUE_ERROR, "output_scale",
                           "the scales make a multiplier of %g, but it must be below 2^%d",
                           (double)product / q->output_scale, SP_MOST_SHIFT);
    }
    return true;
}

static bool check_convolution(const sp_op *op, sp_error *error)
{
    const sp_quantization *q = &op->quantization;
    if (!check_multipliers(q, error))
        return false;
    if (has_scales(q) && q->filter_scales.count == 0)
        return sp_fail(error, SP_VALUE_ERROR, "filter_scale",
                       "input_scale, filter_scale and output_scale need each other");
    if (has_scales(q))
        return check_scales(q, error);
    if (q->rounding != SP_ROUND_NONE && q->multipliers.count == 0)
        return sp_fail(error, SP_VALUE_ERROR, "rounding", "the rule %s needs scales%s",
                       rules[q->rounding].name,
                       rules[q->rounding].has_multiplier ? ", or a multiplier and a shift" : "");
    if (sp_operand_dtype(op, &op->bias) == SP_FLOAT32)
        return sp_fail(error, SP_VALUE_ERROR, "bias", "a float32 bias needs scales");
    return true;
}

static bool check_pool(const sp_op *op, const sp_kind_info *kind, sp_error *error)
{
    const sp_quantization *q = &op->quantization;
    if (has_scales(q) && !check_scales(q, error))
        return false;
    bool is_maximum = kind->reduction == SP_WINDOW_MAX;
    if (!is_maximum && q->rounding != SP_ROUND_AWAY)
        return true;
    const char *field = q->output_scale != q->input_scale             ? "output_scale"
                        : q->output_zero_point != q->input_zero_point ? "output_zero_point"
                                                                      : NULL;
    if (field)
        return sp_fail(error, SP_VALUE_ERROR, field, "%s cannot rescale, so %s must be the input's",
                       is_maximum ? kind->name : "the rule away", field);
    return true;
}

static bool check_clamp(const sp_op *op, sp_error *error)
{
    const sp_quantization *q = &op->quantization;
    if (!q->clamps && (q->low != 0 || q->high != 0))
        return sp_fail(error, SP_VALUE_ERROR, "activation_min", "low and high need clamps");
    if (!q->clamps)
        return true;
    sp_bounds range = range_of(sp_operand_dtype(op, &op->output));
    if (!check_range("activation_min", (sp_channel_integers){&q->low, 1}, range, error))
        return false;
    range.low = q->low;
    return check_range("activation_max", (sp_channel_integers){&q->high, 1}, range, error);
}

static bool check_fill(const sp_op *op, sp_error *error)
{
    sp_bounds range = range_of(op->dtype);
    int64_t fill = op->fill_value.i;
    if (op->fill == SP_FILL_CONSTANT && (fill < range.low || fill > range.high))
        return sp_fail(error, SP_VALUE_ERROR, "fill",
                       "the fill of a quantized op must be an %s value, got %" PRId64,
                       sp_dtype_name(op->dtype), fill);
    return true;
}

static bool has_parameters(const sp_quantization *q)
{
    bool has_zero_points = q->input_zero_point || q->output_zero_point;
    bool has_lists = q->filter_zero_points.count || q->multipliers.count || q->shifts.count;
    return has_scales(q) || has_zero_points || has_lists || q->clamps;
}

bool sp_check_quantization(const sp_op *op, int64_t out_channels, sp_error *error)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    if (!sp_is_quantized(op) && has_parameters(&op->quantization))
        return sp_fail(error, SP_VALUE_ERROR, "rounding",
                       "scales, zero points, multipliers and clamps need a rounding rule");
    if (!sp_is_quantized(op))
        return true;
    if (!check_rule(op, kind, error))
        return false;
    if (!check_types(op, kind, error))
        return false;
    if (!check_counts(&op->quantization, kind, out_channels, error))
        return false;
    if (!check_zero_points(op, error))
        return false;
    if (!check_clamp(op, error))
        return false;
    if (!check_fill(op, error))
        return false;
    return kind->is_convolution ? check_convolution(op, error) : check_pool(op, kind, error);
}
