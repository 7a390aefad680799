#include "quantized_draw.h"

#include "core/ops/problem.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

typedef enum aim { SPREAD, TIES, EXTREMES } aim;

static int32_t draw_in(rng *r, sp_dtype dtype)
{
    return (int32_t)draw_between(r, sp_dtype_lowest(dtype).i, sp_dtype_highest(dtype).i);
}

static int32_t draw_zero_point(rng *r, sp_dtype dtype)
{
    if (sp_dtype_size(dtype) > 1)
        return 0;
    return draw_one_in(r, 3) ? (int32_t)sp_dtype_lowest(dtype).i : draw_in(r, dtype);
}

sp_rounding draw_quantized_rule(rng *r, sp_kind of)
{
    const sp_kind_info *kind = sp_kind_info_of(of);
    while (kind->reduction == SP_WINDOW_SUM) {
        sp_rounding rule = (sp_rounding)draw_between(r, 1, SP_ROUNDING_COUNT - 1);
        sp_rounding_info info = sp_rounding_info_of(rule);
        if (kind->is_convolution ? info.convolves : info.averages)
            return rule;
    }
    return SP_ROUND_NONE;
}

/* About `usual`. A power of 2 makes many ties. */
static float draw_scale(rng *r, double usual, aim at)
{
    if (at == TIES)
        return (float)exp2(round(log2(usual) + draw_signed(r)));
    return (float)(usual * exp2(draw_signed(r) * (at == EXTREMES ? 7 : 1)));
}

/* Values near `centre` for ties, and mostly the ends of the range for extremes. */
static void *draw_tensor(rng *r, sp_dtype dtype, int64_t count, int32_t centre, aim at)
{
    void *tensor = draw_values(r, dtype, count, ORDINARY);
    sp_scalar ends[] = {sp_dtype_lowest(dtype), sp_dtype_highest(dtype)};
    int64_t usual_end = draw_between(r, 0, 1);
    for (int64_t i = 0; i < count && at != SPREAD; i++) {
        sp_scalar near = {.i = centre + draw_between(r, -3, 3)};
        sp_store(dtype, tensor, i, at == TIES ? near : ends[usual_end ^ draw_one_in(r, 9)]);
    }
    return tensor;
}

static sp_channel_integers draw_integers(rng *r, int64_t channels, int64_t least, int64_t most)
{
    int64_t count = draw_one_in(r, 2) ? 1 : channels;
    int32_t *values = calloc((size_t)count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int32_t)draw_between(r, least, most);
    return (sp_channel_integers){values, count};
}

static void *draw_bias(rng *r, const sp_op *op, double spread, aim at)
{
    sp_dtype dtype = sp_operand_dtype(op, &op->bias);
    if (at == EXTREMES && draw_one_in(r, 2))
        return draw_values(r, dtype, op->out_channels, EXTREME);
    const sp_quantization *q = &op->quantization;
    void *bias = draw_values(r, dtype, op->out_channels, ORDINARY);
    for (int64_t i = 0; i < op->out_channels; i++) {
        double value = draw_signed(r) * spread;
        double real = (at == TIES ? round(2 * value) / 2 : value) * q->input_scale *
                      q->filter_scales.values[i % q->filter_scales.count];
        sp_store(dtype, bias, i,
                 dtype == SP_FLOAT32 ? (sp_scalar){.f = real} : (sp_scalar){.i = (int64_t)value});
    }
    return bias;
}

static void draw_convolution_types(rng *r, sp_op *op)
{
    if (draw_one_in(r, 3))
        op->filter = (sp_operand){.has_dtype = true, .dtype = SP_UINT8};
    if (draw_one_in(r, 2))
        op->bias =
            (sp_operand){.has_dtype = true, .dtype = draw_one_in(r, 2) ? SP_FLOAT32 : SP_INT32};
    if (sp_dtype_size(sp_operand_dtype(op, &op->output)) == 1 && draw_one_in(r, 4)) {
        op->output.has_dtype = true;
        op->output.dtype = op->dtype == SP_INT8 ? SP_UINT8 : SP_INT8;
    }
}

static void draw_convolution(rng *r, quantized_trial *t, const sp_problem *problem, aim at)
{
    sp_op *op = &t->op;
    sp_quantization *q = &op->quantization;
    sp_dtype filter = sp_operand_dtype(op, &op->filter);
    int32_t centre = filter == SP_UINT8 ? 128 : 0, reach = at == TIES ? 2 : 127;
    if (draw_one_in(r, 4))
        q->filter_zero_points = draw_integers(r, op->out_channels, centre - reach, centre + reach);
    else if (centre != 0)
        q->filter_zero_points = draw_integers(r, op->out_channels, centre, centre);

    /* About how far the sums spread, and the multiplier that makes them fill the output. */
    double range = op->dtype == SP_INT16 ? 20000 : 80;
    double spread = sqrt((double)(problem->filter_taps * problem->group_in));
    spread *= at == TIES ? 4 : range * 80;
    double multiplier = at == TIES ? exp2((double)draw_between(r, -4, 0)) : range / spread;
    q->input_scale = draw_scale(r, 0.02, at);
    q->output_scale = draw_scale(r, 0.1, at);
    int64_t count = draw_one_in(r, 3) ? 1 : op->out_channels;
    float *scales = calloc((size_t)count, sizeof *scales);
    for (int64_t i = 0; i < count; i++)
        scales[i] = draw_scale(r, multiplier * q->output_scale / q->input_scale, at);
    q->filter_scales = (sp_channel_floats){scales, count};
    if (sp_rounding_info_of(q->rounding).has_multiplier && at == EXTREMES && draw_one_in(r, 2)) {
        int64_t least = draw_between(r, SP_LEAST_SHIFT, 0);
        q->multipliers =
            draw_integers(r, op->out_channels, draw_one_in(r, 4) ? INT32_MAX : 0, INT32_MAX);
        q->shifts =
            draw_integers(r, op->out_channels, least, draw_between(r, least, SP_MOST_SHIFT));
    }
    t->filter = draw_tensor(r, filter, problem->geometry.filter_count, centre, at);
    t->bias = draw_one_in(r, 6) ? NULL : draw_bias(r, op, spread, at);
}

static void draw_pool(rng *r, sp_quantization *q, const sp_kind_info *kind, aim at)
{
    bool may_rescale = kind->reduction == SP_WINDOW_SUM && q->rounding != SP_ROUND_AWAY;
    if (!draw_one_in(r, 4))
        q->input_scale = q->output_scale = draw_scale(r, 0.05, at);
    if (may_rescale && draw_one_in(r, 2))
        q->output_scale *= draw_scale(r, 1, at);
    if (!may_rescale)
        q->output_zero_point = q->input_zero_point;
}

quantized_trial draw_quantized(rng *r, sp_op op)
{
    sp_problem problem;
    cr_assert(sp_problem_init(&problem, &op, NULL), "%s", describe(&op));
    static const sp_dtype types[] = {SP_INT8, SP_INT8, SP_INT8, SP_UINT8, SP_UINT8, SP_INT16};
    op.dtype = types[draw_between(r, 0, 5)];
    op.quantization.rounding = draw_quantized_rule(r, op.kind);
    if (problem.kind->is_convolution)
        draw_convolution_types(r, &op);
    if (draw_one_in(r, 6)) {
        op.output.has_layout = true;
        op.output.layout = op.layout == SP_CHANNELS_LAST ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    }
    quantized_trial t = {op};
    sp_quantization *q = &t.op.quantization;
    sp_dtype output = sp_operand_dtype(&op, &op.output);
    aim at = draw_one_in(r, 2) ? SPREAD : draw_one_in(r, 2) ? TIES : EXTREMES;
    q->input_zero_point = draw_zero_point(r, op.dtype);
    q->output_zero_point = draw_zero_point(r, output);
    t.op.fill_value.i = 0;
    if (op.fill == SP_FILL_CONSTANT)
        t.op.fill_value.i = draw_one_in(r, 2) ? q->input_zero_point : draw_in(r, op.dtype);
    if (problem.kind->is_convolution)
        draw_convolution(r, &t, &problem, at);
    else
        draw_pool(r, q, problem.kind, at);
    if (draw_one_in(r, 3)) {
        sp_dtype bounded = output == SP_INT64 ? SP_INT32 : output;
        q->clamps = true;
        q->low = draw_one_in(r, 2) ? q->output_zero_point : draw_in(r, bounded);
        q->high = (int32_t)draw_between(r, q->low, sp_dtype_highest(bounded).i);
    }
    t.input = draw_tensor(r, op.dtype, problem.geometry.input_count, q->input_zero_point, at);
    return t;
}

void discard_quantized(quantized_trial *t)
{
    const sp_quantization *q = &t->op.quantization;
    const void *blocks[] = {t->input,
                            t->filter,
                            t->bias,
                            q->filter_scales.values,
                            q->filter_zero_points.values,
                            q->multipliers.values,
                            q->shifts.values};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free((void *)blocks[i]);
}
