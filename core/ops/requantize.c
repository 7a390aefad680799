#include "core/ops/requantize.h"

#include "core/base/arith.h"
#include "core/ops/kinds.h"
#include "core/ops/quantization.h"

#include <math.h>

/* R saturates here, which leaves room to add a zero point. */
#define LARGEST ((int64_t)1 << 62)

typedef __int128 int128;

/* ---- Rounding ---- */

static int64_t wrap32(int64_t value)
{
    return (int32_t)(uint32_t)value;
}

static int64_t saturate(int128 value)
{
    return value > LARGEST ? LARGEST : value < -LARGEST ? -LARGEST : (int64_t)value;
}

/* value / 2^bits, with ties toward +infinity. `bits` may be negative. */
static int64_t shift_up(int128 value, int bits)
{
    if (bits <= 0)
        return saturate(value * ((int128)1 << -bits));
    return saturate((value + ((int128)1 << (bits - 1))) >> bits);
}

/* value / divisor, with ties away from 0. */
static int64_t divide_away(int64_t value, int64_t divisor)
{
    int128 twice = 2 * (int128)value,
           half = (value < 0) == (divisor < 0) ? divisor : -(int128)divisor;
    return saturate((twice + half) / (2 * (int128)divisor));
}

/* fmaxf() turns NaN into the lowest value. */
static int64_t round_even(float value)
{
    return (int64_t)nearbyintf(fminf(fmaxf(value, (float)-LARGEST), (float)LARGEST));
}

/* ---- The integer rules ---- */

sp_multiplier sp_split_multiplier(double real)
{
    const sp_multiplier zero = {0, 0}, largest = {INT32_MAX, SP_MOST_SHIFT};
    if (!(real > 0))
        return zero;
    if (isinf(real))
        return largest;
    int shift;
    int64_t multiplier = llround(frexp(real, &shift) * 0x1p31);
    if (multiplier > INT32_MAX) {
        multiplier /= 2;
        shift++;
    }
    if (shift < SP_LEAST_SHIFT)
        return zero;
    return shift > SP_MOST_SHIFT ? largest : (sp_multiplier){(int32_t)multiplier, shift};
}

int32_t sp_shorten_multiplier(int32_t multiplier)
{
    return (int32_t)sp_min(shift_up(multiplier, 16), INT16_MAX);
}

static void round_twice(sp_rounding rule, sp_multiplier m, sp_stages *stages)
{
    int left = (int)sp_max(m.shift, 0), right = (int)sp_max(-m.shift, 0);
    int64_t shifted = wrap32((int64_t)((uint64_t)stages->accumulator << left));
    stages->high = shift_up((int128)shifted * m.multiplier, 31);
    stages->unrounded = (double)stages->high / (double)((int64_t)1 << right);
    stages->rounded = rule == SP_ROUND_DOUBLE ? divide_away(stages->high, (int64_t)1 << right)
                                              : shift_up(stages->high, right);
}

static void round_once(int32_t multiplier, int bits, sp_stages *stages)
{
    stages->unrounded = ldexp((double)stages->accumulator * multiplier, -bits);
    stages->rounded = shift_up((int128)stages->accumulator * multiplier, bits);
}

static void round_by_multiplier(sp_rounding rule, sp_multiplier m, sp_stages *stages)
{
    if (rule == SP_ROUND_SINGLE)
        round_once(m.multiplier, 31 - m.shift, stages);
    else if (rule == SP_ROUND_SINGLE16)
        round_once(sp_shorten_multiplier(m.multiplier), 15 - m.shift, stages);
    else
        round_twice(rule, m, stages);
}

int64_t sp_apply_multiplier(sp_rounding rule, int64_t accumulator, sp_multiplier multiplier)
{
    bool is_in_range = multiplier.shift >= SP_LEAST_SHIFT && multiplier.shift <= SP_MOST_SHIFT;
    sp_stages stages = {.accumulator = accumulator};
    if (sp_rounding_info_of(rule).has_multiplier && is_in_range)
        round_by_multiplier(rule, multiplier, &stages);
    return stages.rounded;
}

/* ---- The clamp ---- */

static sp_bounds output_range(const sp_op *op)
{
    sp_dtype dtype = sp_operand_dtype(op, &op->output);
    return (sp_bounds){sp_dtype_lowest(dtype).i, sp_dtype_highest(dtype).i};
}

sp_bounds sp_clamp_of(const sp_op *op)
{
    const sp_quantization *q = &op->quantization;
    return q->clamps ? (sp_bounds){q->low, q->high} : output_range(op);
}

static int64_t quantize_bound(const sp_op *op, float bound)
{
    const sp_quantization *q = &op->quantization;
    float steps = bound / sp_scale_or_one(q->output_scale);
    bool ties_to_even = q->rounding == SP_ROUND_FLOAT && sp_kind_info_of(op->kind)->is_convolution;
    int64_t value = ties_to_even ? round_even(steps + (float)q->output_zero_point)
                                 : round_even(roundf(steps)) + q->output_zero_point;
    sp_bounds range = output_range(op);
    return sp_clamp(value, range.low, range.high);
}

sp_bounds sp_activation_bounds(const sp_op *op, float low, float high)
{
    return (sp_bounds){quantize_bound(op, low), quantize_bound(op, high)};
}

/* The last two stages, after R. */
static sp_stages offset_and_clamp(const sp_op *op, sp_stages stages)
{
    sp_bounds clamp = sp_clamp_of(op);
    stages.unclamped = stages.rounded + op->quantization.output_zero_point;
    stages.output = sp_clamp(stages.unclamped, clamp.low, clamp.high);
    return stages;
}

/* Ends a float rule, whose `value` has `offset` in it already. */
static void round_float(float value, int32_t offset, sp_stages *stages)
{
    stages->unrounded = value;
    stages->rounded = round_even(value) - offset;
}

/* ---- Convolutions ---- */

bool sp_has_wide_sums(const sp_op *op)
{
    bool rounds = op->quantization.rounding != SP_ROUND_NONE;
    return op->dtype == SP_INT16 && !(rounds && sp_operand_dtype(op, &op->bias) == SP_INT32);
}

sp_channel_scale sp_scaling_of(const sp_op *op, int64_t channel)
{
    const sp_quantization *q = &op->quantization;
    float sx = sp_scale_or_one(q->input_scale), sy = sp_scale_or_one(q->output_scale);
    float sw = sp_filter_scale_of(q, channel), product = sx * sw;
    sp_channel_scale scaling = {.scale = product / sy,
                                .filter_zero_point = sp_integer_of(q->filter_zero_points, channel)};
    if (q->rounding == SP_ROUND_QNNPACK)
        scaling.scale = product * (1 / sy);
    if (q->rounding == SP_ROUND_ONEDNN)
        scaling.scale = 1 / (1 / sx) * sw;
    if (q->multipliers.count > 0) {
        scaling.multiplier = (sp_multiplier){sp_integer_of(q->multipliers, channel),
                                             sp_integer_of(q->shifts, channel)};
        scaling.real = ldexp(scaling.multiplier.multiplier, scaling.multiplier.shift - 31);
        return scaling;
    }
    /* TensorFlow Lite's uint8 kernels round the product of the scales to float32 first. */
    scaling.real = (op->dtype == SP_UINT8 ? (double)product : (double)sx * sw) / sy;
    scaling.multiplier = sp_split_multiplier(scaling.real);
    return scaling;
}

sp_channel_rule sp_channel_rule_of(const sp_op *op, int64_t channel, sp_scalar bias)
{
    const sp_quantization *q = &op->quantization;
    sp_channel_rule rule = {sp_scaling_of(op, channel), .bias_factor = 1};
    float product = q->input_scale * sp_filter_scale_of(q, channel);
    bool is_float = sp_operand_dtype(op, &op->bias) == SP_FLOAT32;
    if (q->rounding == SP_ROUND_FBGEMM || q->rounding == SP_ROUND_ONEDNN) {
        rule.float_bias = is_float ? (float)bias.f : (float)bias.i * product;
        if (q->rounding == SP_ROUND_FBGEMM && q->filter_scales.count == 1)
            rule.bias_factor = 1 / product;
        else if (q->rounding == SP_ROUND_FBGEMM)
            rule.float_bias /= product;
        return rule;
    }
    rule.bias = is_float ? round_even((float)bias.f * (1 / product)) : bias.i;
    if (!sp_has_wide_sums(op))
        rule.bias = sp_clamp(rule.bias, INT32_MIN, INT32_MAX);
    return rule;
}

sp_stages sp_apply_channel_rule(const sp_op *op, const sp_channel_rule *rule, int64_t sum)
{
    const sp_quantization *q = &op->quantization;
    sp_stages stages = {sum, rule->bias, (int64_t)((uint64_t)sum + (uint64_t)rule->bias)};
    if (!sp_has_wide_sums(op)) {
        stages.sum = wrap32(stages.sum);
        stages.accumulator = wrap32(stages.accumulator);
    }
    float value = (float)stages.accumulator, scale = rule->scaling.scale;
    switch (q->rounding) {
    case SP_ROUND_NONE:
        stages.rounded = stages.accumulator;
        stages.unrounded = (double)stages.accumulator;
        break;
    case SP_ROUND_FLOAT:
    case SP_ROUND_QNNPACK:
        round_float(value * scale, 0, &stages);
        break;
    case SP_ROUND_FBGEMM:
        round_float(fmaf(rule->float_bias, rule->bias_factor, value) * scale, 0, &stages);
        break;
    case SP_ROUND_ONEDNN:
        value = (value * scale + rule->float_bias) * (1 / q->output_scale);
        round_float(value + (float)q->output_zero_point, q->output_zero_point, &stages);
        break;
    default:
        round_by_multiplier(q->rounding, rule->scaling.multiplier, &stages);
    }
    return offset_and_clamp(op, stages);
}

sp_stages sp_requantize(const sp_op *op, int64_t channel, int64_t sum, sp_scalar bias)
{
    sp_channel_rule rule = sp_channel_rule_of(op, channel, bias);
    return sp_apply_channel_rule(op, &rule, sum);
}

/* ---- Averages ---- */

float sp_average_scale(const sp_quantization *q, int64_t divisor)
{
    float sx = sp_scale_or_one(q->input_scale), sy = sp_scale_or_one(q->output_scale);
    if (q->rounding == SP_ROUND_FLOAT_GLOBAL)
        return sx / (sy * (float)divisor);
    return sx / sy / (float)divisor;
}

sp_stages sp_requantize_average(const sp_op *op, sp_window_sum window)
{
    const sp_quantization *q = &op->quantization;
    int32_t zx = q->input_zero_point, zy = q->output_zero_point;
    if (q->rounding == SP_ROUND_AWAY)
        window.sum += window.cells * zx;
    int64_t sum = sp_has_wide_sums(op) ? window.sum : wrap32(window.sum);
    sp_stages stages = {.sum = sum, .accumulator = sum};
    if (q->rounding == SP_ROUND_AWAY)
        stages.sum -= window.cells * zx;
    if (window.divisor == 0)
        return offset_and_clamp(op, stages);
    float scaled = (float)sum * sp_average_scale(q, window.divisor);
    switch (q->rounding) {
    case SP_ROUND_NONE:
        stages.rounded = sum;
        stages.unrounded = (double)sum;
        break;
    case SP_ROUND_AWAY:
        stages.rounded = divide_away(sum, window.divisor) - zx;
        stages.unrounded = (double)sum / (double)window.divisor;
        break;
    case SP_ROUND_FLOAT_OFFSET:
        round_float(scaled + (float)zy, zy, &stages);
        break;
    case SP_ROUND_DEQUANTIZED:
        scaled = window.dequantized / (float)window.divisor / sp_scale_or_one(q->output_scale);
        round_float(scaled + (float)zy, zy, &stages);
        break;
    default:
        round_float(scaled, 0, &stages);
    }
    return offset_and_clamp(op, stages);
}
