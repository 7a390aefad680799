#include "api/diagnosis/quantized.h"

#include <math.h>

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

static int64_t to_integer(exact value)
{
    return (int64_t)fminl(fmaxl(rintl(value), INT64_MIN), INT64_MAX);
}

/* ---- After the rule ---- */

/* R, from the library's rule or from the hypothesis's own way to round its last step. */
static int64_t round_stages(const computation *k, const sp_stages *stages)
{
    const rounding_habit *habit = k->h->rounding;
    if (!habit || !habit->replaces_last_step)
        return stages->rounded;
    double unrounded = fmin(fmax(stages->unrounded, -0x1p62), 0x1p62) + habit->nudge;
    int64_t rounded =
        to_integer(rounding_apply((rounding){&format_whole, habit->direction}, unrounded));
    /* That rule averages the raw values. */
    return rounded - (habit->rule == SP_ROUND_AWAY ? k->op.quantization.input_zero_point : 0);
}

static int64_t store(const computation *k, int64_t value)
{
    sp_bounds bounds = sp_clamp_of(&k->op);
    saturation_fault fault = k->h->saturation.fault;
    if (fault == SATURATION_WRAPS_ABOVE && value < bounds.low)
        return bounds.low;
    if (fault != SATURATION_WRAPS && fault != SATURATION_WRAPS_ABOVE)
        return clamp(value, bounds.low, bounds.high);
    return sp_narrow(k->inquiry->call->output.dtype, (sp_scalar){.i = value}).i;
}

static int64_t finish(const computation *k, const sp_stages *stages)
{
    int64_t offset = offset_used(k->h->zero_point.output, k->op.quantization.output_zero_point);
    return store(k, round_stages(k, stages) + offset);
}

/* ---- Convolutions ---- */

static int64_t source_channel(const computation *k, channel_map map, int64_t channel)
{
    return channel_mapped(map, channel, k->geometry.out_channels, k->geometry.groups);
}

static double factor_of(const multiplier_fault *fault, int64_t channel)
{
    return fault->factors ? fault->factors[channel] : fault->factor != 0 ? fault->factor : 1;
}

static sp_multiplier misused_multiplier(const computation *k, int64_t channel)
{
    const multiplier_fault *fault = &k->h->multiplier;
    sp_multiplier m = sp_scaling_of(&k->op, source_channel(k, fault->source, channel)).multiplier;
    m.shift =
        sp_scaling_of(&k->op, source_channel(k, fault->shift_source, channel)).multiplier.shift;
    if (fault->negates_shift)
        m.shift = (int32_t)clamp(-m.shift, SP_LEAST_SHIFT, SP_MOST_SHIFT);
    if (fault->only_shifts_right && m.shift > 0)
        m.shift = 0;
    if (fault->keeps_upper_half)
        m.multiplier &= ~UINT16_MAX;
    double factor = factor_of(fault, channel);
    if (fault->keeps_shift)
        return (sp_multiplier){(int32_t)fmin(round(m.multiplier * factor), INT32_MAX), m.shift};
    return factor == 1 ? m : sp_split_multiplier(ldexp(m.multiplier * factor, m.shift - 31));
}

/* Has the library requantize with an op that has the hypothesis's mistakes for this one channel. */
static sp_stages requantize_otherwise(const computation *k, int64_t channel, int64_t sum,
                                      sp_scalar bias)
{
    const hypothesis *h = k->h;
    sp_op op = k->op;
    sp_quantization *q = &op.quantization;
    int64_t in_blocks = k->geometry.out_channels / CHANNELS_PER_BLOCK * CHANNELS_PER_BLOCK;
    if (h->rounding && h->rounding->tail_rule && channel >= in_blocks)
        q->rounding = h->rounding->tail_rule;
    if (!sp_rounding_info_of(q->rounding).has_multiplier) {
        q->output_scale = (float)(q->output_scale / factor_of(&h->multiplier, channel));
        return sp_requantize(&op, source_channel(k, h->multiplier.source, channel), sum, bias);
    }
    sp_multiplier m = misused_multiplier(k, channel);
    q->multipliers = (sp_channel_integers){&m.multiplier, 1};
    q->shifts = (sp_channel_integers){&m.shift, 1};
    return sp_requantize(&op, channel, sum, bias);
}

requantized quantized_convolve(const computation *k, int64_t channel, exact sum, exact bias)
{
    const hypothesis *h = k->h;
    bool is_float = sp_dtype_kind(sp_operand_dtype(&k->op, &k->op.bias)) == 'f';
    sp_scalar added =
        is_float ? (sp_scalar){.f = (double)bias} : (sp_scalar){.i = to_integer(bias)};
    bool differs = h->multiplier.given || (h->rounding && h->rounding->tail_rule);
    sp_stages stages = differs ? requantize_otherwise(k, channel, to_integer(sum), added)
                               : sp_requantize(&k->op, channel, to_integer(sum), added);
    return (requantized){finish(k, &stages), stages.unrounded};
}

/* ---- Pools ---- */

int64_t quantized_pool(const computation *k, const cell *c, const estimate *window)
{
    if (!computation_averages(k))
        return store(k, to_integer(window->value));
    sp_window_sum sum = {.dequantized = window->dequantized, .cells = window->cells};
    if (!window->is_traced)
        sum.cells = (int64_t)window_count_cells(k, c);
    sum.divisor = k->op.divisor ? k->op.divisor : sum.cells;
    sum.sum = to_integer(window->value * (exact)sum.divisor);
    sp_stages stages = sp_requantize_average(&k->op, sum);
    return finish(k, &stages);
}
