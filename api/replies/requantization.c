#include "api/replies/requantization.h"

#include "api/base/numbers.h"
#include "api/request/json.h"

#include <assert.h>

#define WRITE(r, ...) text_format((r)->call->job->arena, __VA_ARGS__)

static const char *float_text(const requantization *r, float value)
{
    return number_text(r->call->job->arena, SP_FLOAT32, (sp_scalar){.f = value});
}

static const char *value_text(const requantization *r, const struct requantization_step *step)
{
    return number_text(r->call->job->arena, step->dtype, step->value);
}

/* The result of the latest step. */
static const char *latest(const requantization *r)
{
    return value_text(r, &r->steps[r->count - 1]);
}

static void add_step(requantization *r, struct requantization_step step)
{
    assert(r->count < MOST_REQUANTIZATION_STEPS);
    r->steps[r->count++] = step;
}

static void add_integer(requantization *r, const char *name, const char *arithmetic, int64_t value)
{
    add_step(r, (struct requantization_step){name, arithmetic, SP_INT64, {.i = value}});
}

static void add_scaled(requantization *r, const char *arithmetic, sp_dtype dtype,
                       const sp_stages *stages)
{
    add_step(r,
             (struct requantization_step){"scaled", arithmetic, dtype, {.f = stages->unrounded}});
}

/* `ties` names the rounding. */
static void round_then_offset(requantization *r, const char *ties, const sp_stages *stages)
{
    add_integer(r, "rounded", WRITE(r, "%s(%s)", ties, latest(r)), stages->rounded);
    add_integer(r, "offset",
                WRITE(r, "%s + %" PRId32, latest(r), r->call->op.quantization.output_zero_point),
                stages->unclamped);
}

/* For a rule whose unrounded value has the output's zero point in it. */
static void round_with_offset(requantization *r, const char *ties, const sp_stages *stages)
{
    add_integer(r, "rounded", WRITE(r, "%s(%s)", ties, latest(r)), stages->unclamped);
}

/* ---- Convolutions ---- */

/* P, the scale of the accumulator. */
static const char *product_text(const requantization *r)
{
    const sp_quantization *q = &r->call->op.quantization;
    float filter = q->filter_scales.values[q->filter_scales.count == 1 ? 0 : r->channel];
    return WRITE(r, "(%s x %s)", float_text(r, q->input_scale), float_text(r, filter));
}

static const char *bias_text(const requantization *r)
{
    const tensor *bias = &r->call->bias;
    if (!bias->name)
        return "0";
    return number_text(r->call->job->arena, bias->dtype, tensor_at(bias, r->channel));
}

static bool has_float_bias(const requantization *r)
{
    return r->call->bias.name && r->call->bias.dtype == SP_FLOAT32;
}

/* The bias as a real number. */
static const char *real_bias_text(const requantization *r)
{
    if (has_float_bias(r) || !r->call->bias.name)
        return bias_text(r);
    return WRITE(r, "%s x %s", bias_text(r), product_text(r));
}

static void accumulate(requantization *r, const sp_stages *stages)
{
    const char *bias = bias_text(r);
    if (has_float_bias(r))
        bias = WRITE(r, "even(%s / %s)", bias, product_text(r));
    add_integer(r, "accumulator", WRITE(r, "%s + %s", latest(r), bias), stages->accumulator);
}

static void round_twice(requantization *r, sp_multiplier m, const sp_stages *stages)
{
    const char *left = m.shift > 0 ? WRITE(r, " x 2^%" PRId32, m.shift) : "";
    add_integer(r, "multiplied",
                WRITE(r, "up(%s%s x %" PRId32 " / 2^31)", latest(r), left, m.multiplier),
                stages->high);
    add_scaled(r, WRITE(r, "%s / 2^%" PRId32, latest(r), m.shift < 0 ? -m.shift : 0), SP_FLOAT64,
               stages);
    round_then_offset(r, r->call->op.quantization.rounding == SP_ROUND_DOUBLE ? "away" : "up",
                      stages);
}

/* The multiplier has `bits` bits after the point. */
static void round_once(requantization *r, sp_multiplier m, int bits, const sp_stages *stages)
{
    /* With this shift, the rule multiplies by a whole number, which is its form of the multiplier.
     */
    int64_t factor = m.multiplier;
    if (r->call->op.quantization.rounding == SP_ROUND_SINGLE16)
        factor = sp_apply_multiplier(SP_ROUND_SINGLE16, 1, (sp_multiplier){m.multiplier, bits});
    add_scaled(r, WRITE(r, "%s x %" PRId64 " / 2^%d", latest(r), factor, bits - m.shift),
               SP_FLOAT64, stages);
    round_then_offset(r, "up", stages);
}

static void add_convolution(requantization *r, const sp_stages *stages)
{
    const sp_quantization *q = &r->call->op.quantization;
    sp_channel_scale s = sp_scaling_of(&r->call->op, r->channel);
    const char *scale = float_text(r, s.scale);
    if (q->rounding != SP_ROUND_FBGEMM && q->rounding != SP_ROUND_ONEDNN)
        accumulate(r, stages);
    switch (q->rounding) {
    case SP_ROUND_NONE:
        break;
    case SP_ROUND_DOUBLE:
    case SP_ROUND_DOUBLE_UP:
        round_twice(r, s.multiplier, stages);
        break;
    case SP_ROUND_SINGLE:
        round_once(r, s.multiplier, 31, stages);
        break;
    case SP_ROUND_SINGLE16:
        round_once(r, s.multiplier, 15, stages);
        break;
    case SP_ROUND_FBGEMM:
        add_scaled(
            r,
            WRITE(r, "(%s + %s / %s) x %s", latest(r), real_bias_text(r), product_text(r), scale),
            SP_FLOAT32, stages);
        round_then_offset(r, "even", stages);
        break;
    case SP_ROUND_ONEDNN:
        add_scaled(r,
                   WRITE(r, "(%s x %s + %s) x (1 / %s) + %" PRId32, latest(r), scale,
                         real_bias_text(r), float_text(r, q->output_scale), q->output_zero_point),
                   SP_FLOAT32, stages);
        round_with_offset(r, "even", stages);
        break;
    default:
        add_scaled(r, WRITE(r, "%s x %s", latest(r), scale), SP_FLOAT32, stages);
        round_then_offset(r, "even", stages);
    }
}

/* ---- Pools ---- */

static void add_average(requantization *r, int64_t cells, const sp_stages *stages)
{
    const sp_quantization *q = &r->call->op.quantization;
    bool has_scales = q->input_scale != 0;
    const char *in = has_scales ? float_text(r, q->input_scale) : "1";
    const char *out = has_scales ? float_text(r, q->output_scale) : "1";
    const char *sum = latest(r), *offset = WRITE(r, " + %" PRId32, q->output_zero_point);
    const char *usual = WRITE(r, "%s x (%s / %s / %" PRId64 ")", sum, in, out, cells);
    switch (q->rounding) {
    case SP_ROUND_AWAY:
        add_scaled(r, WRITE(r, "%s / %" PRId64, sum, cells), SP_FLOAT64, stages);
        round_with_offset(r, "away", stages);
        break;
    case SP_ROUND_FLOAT_GLOBAL:
        add_scaled(r, WRITE(r, "%s x (%s / (%s x %" PRId64 "))", sum, in, out, cells), SP_FLOAT32,
                   stages);
        round_then_offset(r, "even", stages);
        break;
    case SP_ROUND_FLOAT_OFFSET:
        add_scaled(r, WRITE(r, "%s%s", usual, offset), SP_FLOAT32, stages);
        round_with_offset(r, "even", stages);
        break;
    case SP_ROUND_DEQUANTIZED:
        add_scaled(
            r, WRITE(r, "(each term x %s, added up) / %" PRId64 " / %s%s", in, cells, out, offset),
            SP_FLOAT32, stages);
        round_with_offset(r, "even", stages);
        break;
    default:
        add_scaled(r, usual, SP_FLOAT32, stages);
        round_then_offset(r, "even", stages);
    }
}

bool requantization_keeps_zero_point(const call *c)
{
    return c->info->family == MAX_POOL || c->op.quantization.rounding == SP_ROUND_AWAY;
}

requantization requantization_of(const call *c, int64_t channel, const sp_trace *trace,
                                 const char *terms)
{
    const sp_stages *stages = &trace->stages;
    sp_rounding rule = c->op.quantization.rounding;
    requantization r = {.call = c, .channel = channel};
    if (c->info->family == MAX_POOL)
        add_integer(&r, "maximum", terms, stages->unclamped);
    else
        add_integer(&r, "sum", terms, rule == SP_ROUND_AWAY ? stages->accumulator : stages->sum);

    if (c->info->family & CONVS)
        add_convolution(&r, stages);
    else if (rule != SP_ROUND_NONE && trace->divisor == 0)
        add_integer(&r, "offset", "the zero point, since no cell counts", stages->unclamped);
    else if (rule != SP_ROUND_NONE)
        add_average(&r, trace->divisor, stages);

    sp_bounds clamp = sp_clamp_of(&c->op);
    if (rule != SP_ROUND_NONE || c->op.quantization.clamps)
        add_integer(
            &r, "clamped",
            WRITE(&r, "clamp(%s, %" PRId64 ", %" PRId64 ")", latest(&r), clamp.low, clamp.high),
            stages->output);
    return r;
}

/* ---- Replies ---- */

static void add_scaling(cJSON *object, const requantization *r)
{
    sp_rounding rule = r->call->op.quantization.rounding;
    sp_channel_scale s = sp_scaling_of(&r->call->op, r->channel);
    json_add_integer(object, "filter_zero_point", s.filter_zero_point);
    if (sp_rounding_info_of(rule).has_multiplier) {
        json_add_integer(object, "multiplier", s.multiplier.multiplier);
        json_add_integer(object, "shift", s.multiplier.shift);
    } else if (rule != SP_ROUND_NONE) {
        json_add_number(object, "scale", SP_FLOAT32, (sp_scalar){.f = s.scale});
    }
}

cJSON *requantization_to_json(const requantization *r)
{
    const sp_quantization *q = &r->call->op.quantization;
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "rounding", sp_rounding_info_of(q->rounding).name);
    json_add_integer(object, "input_zero_point", q->input_zero_point);
    json_add_integer(object, "output_zero_point", q->output_zero_point);
    if (r->call->info->family & CONVS)
        add_scaling(object, r);
    cJSON *steps = json_add(object, "steps", cJSON_CreateArray());
    for (const struct requantization_step *s = r->steps; s < r->steps + r->count; s++) {
        cJSON *step = json_add(steps, NULL, cJSON_CreateObject());
        json_add_string(step, "name", s->name);
        json_add_string(step, "arithmetic", s->arithmetic);
        json_add_number(step, "value", s->dtype, s->value);
    }
    return object;
}

const char *requantization_line(const requantization *r)
{
    writer w = {.arena = r->call->job->arena};
    for (const struct requantization_step *s = r->steps; s < r->steps + r->count; s++)
        writer_printf(&w, "%s%s = %s", s > r->steps ? "; " : "", s->arithmetic, value_text(r, s));
    return writer_join(&w).data;
}

void requantization_write_text(const requantization *r, writer *w)
{
    sp_rounding_info rule = sp_rounding_info_of(r->call->op.quantization.rounding);
    writer_printf(w, "\nrounding %s", rule.name);
    if (rule.has_multiplier) {
        sp_multiplier m = sp_scaling_of(&r->call->op, r->channel).multiplier;
        writer_printf(w, ", multiplier %" PRId32 ", shift %" PRId32, m.multiplier, m.shift);
    }
    writer_puts(w, ":\n");
    for (const struct requantization_step *s = r->steps; s < r->steps + r->count; s++)
        writer_printf(w, "  %-11s  %s = %s\n", s->name, s->arithmetic, value_text(r, s));
}
