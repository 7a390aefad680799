#include "api/calls/quantization.h"

#include "api/base/numbers.h"
#include "api/calls/padding.h"
#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"

#include <math.h>

/* ---- Values ---- */

static bool is_lone_number(const field *f)
{
    return !f->binary && !f->members && !f->file.data && text_is_number(f->value);
}

static bool read_lone_number(api_job *job, const field *f, sp_dtype dtype, tensor *t)
{
    sp_scalar value = {0};
    *t = (tensor){.name = f->name, .dtype = dtype, .count = 1};
    if (!read_number(job, f, dtype, &value))
        return false;
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    sp_store(dtype, data, 0, value);
    return true;
}

/* Loads an argument, which may be a number, a list or a file. An absent one has no values. */
static bool read_values(call *c, role r, sp_dtype dtype, tensor *t)
{
    const field *f = c->args[r];
    *t = (tensor){0};
    if (!f)
        return true;
    if (is_lone_number(f))
        return read_lone_number(c->job, f, dtype, t);
    bool is_per_channel = c->parameters[r]->kind == VALUE_NUMBERS;
    const char *rule =
        is_per_channel ? "a number, or a list with one for each output channel" : "one number";
    bool is_json = !f->binary && !f->members && !f->file.data;
    if (is_json && !text_starts(f->value, "[") && !text_starts(f->value, "{"))
        return refuse_type(c->job, f, rule);
    if (!json_tensor_read(c->job, f, t))
        return false;
    if (t->count != 1 && (!is_per_channel || t->rank != 1 || t->count == 0))
        return FAIL(c->job, SP_VALUE_ERROR, f->name, "%s must be %s, got shape %s", f->name, rule,
                    tensor_shape_text(c->job, t));
    return tensor_load(c->job, t, dtype);
}

static bool read_scales(call *c, role r, sp_channel_floats *scales_out)
{
    tensor t;
    if (!read_values(c, r, SP_FLOAT32, &t))
        return false;
    const float *scales = t.data;
    for (int64_t i = 0; i < t.count && job_tick(c->job, 1); i++)
        if (!(scales[i] > 0) || isinf(scales[i]))
            return FAIL(c->job, SP_VALUE_ERROR, t.name,
                        "%s must be a finite float32 above 0, got %s", t.name,
                        number_text(c->job->arena, SP_FLOAT32, tensor_at(&t, i)));
    *scales_out = (sp_channel_floats){scales, t.count};
    return !c->job->stopped;
}

static bool read_channel_integers(call *c, role r, sp_channel_integers *integers_out)
{
    tensor t;
    if (!read_values(c, r, SP_INT32, &t))
        return false;
    *integers_out = (sp_channel_integers){t.data, t.count};
    return true;
}

/* These two leave their result alone if the argument is absent. */
static bool read_scale(call *c, role r, float *scale_out)
{
    sp_channel_floats list;
    if (!read_scales(c, r, &list))
        return false;
    if (list.count > 0)
        *scale_out = list.values[0];
    return true;
}

static bool read_int32(call *c, role r, int32_t *value_out)
{
    sp_channel_integers list;
    if (!read_channel_integers(c, r, &list))
        return false;
    if (list.count > 0)
        *value_out = list.values[0];
    return true;
}

/* Leaves *rule_out alone if the argument is absent. */
static bool read_rule(call *c, sp_rounding *rule_out)
{
    const keyword *chosen = NULL;
    if (!parameter_read_keyword(c->job, c->parameters[ROLE_ROUNDING], c->args[ROLE_ROUNDING],
                                &chosen))
        return false;
    if (chosen)
        *rule_out = (sp_rounding)chosen->meaning;
    return true;
}

/* ---- Convolutions ---- */

/* A layer's line shows its output's scale alone. That is enough for a call without a filter, which
 * cannot be computed. */
static bool complete_scales(call *c)
{
    static const role roles[] = {ROLE_INPUT_SCALE, ROLE_FILTER_SCALE, ROLE_OUTPUT_SCALE};
    static const float one = 1;
    const char *given = NULL, *absent = NULL;
    for (int i = COUNT_OF(roles) - 1; i >= 0; i--) {
        if (c->args[roles[i]])
            given = call_argument_name(c, roles[i]);
        else
            absent = call_argument_name(c, roles[i]);
    }
    if (!given || !absent)
        return true;
    if (!c->implies_filter || c->args[ROLE_INPUT_SCALE] || c->args[ROLE_FILTER_SCALE])
        return FAIL(c->job, SP_VALUE_ERROR, absent,
                    "%s is given, so %s is needed too: a convolution takes the scales of its "
                    "input, its filter and its output, or none",
                    given, absent);
    c->op.quantization.input_scale = one;
    c->op.quantization.filter_scales = (sp_channel_floats){&one, 1};
    c->lacks_scales = true;
    return true;
}

static bool read_multipliers(call *c)
{
    sp_quantization *q = &c->op.quantization;
    const field *multiplier = c->args[ROLE_OUTPUT_MULTIPLIER];
    const field *given = multiplier ? multiplier : c->args[ROLE_OUTPUT_SHIFT];
    if (given && c->args[ROLE_OUTPUT_SCALE])
        return FAIL(c->job, SP_VALUE_ERROR, given->name,
                    "output_multiplier and output_shift take the place of the scales; keep one or "
                    "the other");
    if (!read_channel_integers(c, ROLE_OUTPUT_MULTIPLIER, &q->multipliers))
        return false;
    return read_channel_integers(c, ROLE_OUTPUT_SHIFT, &q->shifts);
}

static bool choose_convolution_rule(call *c)
{
    const quantization_rules *rules = c->dialect->quantization;
    sp_quantization *q = &c->op.quantization;
    bool has_multipliers = q->multipliers.count > 0 || q->shifts.count > 0;
    q->rounding = rules->convolution;
    if (c->op.bias.dtype == SP_INT64 && rules->wide_convolution != SP_UNQUANTIZED)
        q->rounding = rules->wide_convolution;
    if (!has_multipliers && q->filter_scales.count == 0)
        q->rounding = SP_ROUND_NONE;
    if (!read_rule(c, &q->rounding))
        return false;
    sp_rounding_info rule = sp_rounding_info_of(q->rounding);
    if (has_multipliers && !rule.has_multiplier)
        return FAIL(c->job, SP_VALUE_ERROR, "rounding",
                    "the rule %s has no multiplier and no shift; set rounding to double, "
                    "double_up, single or single16, or give scales",
                    rule.name);
    const field *zero_point = c->args[ROLE_OUTPUT_ZERO_POINT];
    if (q->rounding == SP_ROUND_NONE && q->output_zero_point != 0)
        return refuse_value(c->job, zero_point,
                            "0 when the output is the accumulator, as it is without scales");
    return true;
}

static bool read_convolution(call *c)
{
    sp_quantization *q = &c->op.quantization;
    if (!read_scales(c, ROLE_FILTER_SCALE, &q->filter_scales))
        return false;
    if (!read_scale(c, ROLE_OUTPUT_SCALE, &q->output_scale) || !complete_scales(c))
        return false;
    if (!read_channel_integers(c, ROLE_FILTER_ZERO_POINT, &q->filter_zero_points))
        return false;
    if (!read_int32(c, ROLE_OUTPUT_ZERO_POINT, &q->output_zero_point))
        return false;
    return read_multipliers(c) && choose_convolution_rule(c);
}

/* ---- Pools ---- */

bool call_covers_unpadded_input(const call *c)
{
    if (c->info->family & GLOBAL_POOLS)
        return true;
    for (int i = 0; i < c->op.rank; i++) {
        const sp_axis *axis = &c->op.axes[i];
        if (c->info->family & ADAPTIVE_POOLS) {
            if ((axis->output ? axis->output : axis->input) != 1)
                return false;
            continue;
        }
        sp_extent extent;
        if (axis->kernel != axis->input || !padding_resolve_axis(c->op, i, axis->input, &extent))
            return false;
        if (extent.before != 0 || extent.after != 0)
            return false;
    }
    return true;
}

/* A runtime that has a rule for whole inputs has no other rule in floats for them. */
static bool choose_average_rule(call *c)
{
    const quantization_rules *rules = c->dialect->quantization;
    sp_quantization *q = &c->op.quantization;
    q->rounding = rules->average;
    if (!read_rule(c, &q->rounding))
        return false;
    bool is_open = !c->args[ROLE_ROUNDING] || q->rounding == SP_ROUND_FLOAT;
    if (is_open && rules->whole_average != SP_UNQUANTIZED && call_covers_unpadded_input(c))
        q->rounding = rules->whole_average;
    return true;
}

static bool read_pool(call *c)
{
    sp_quantization *q = &c->op.quantization;
    q->rounding = SP_ROUND_NONE;
    if (c->info->family & AVERAGES && !choose_average_rule(c))
        return false;
    bool gives_sums = c->info->family & AVERAGES && q->rounding == SP_ROUND_NONE;
    q->output_scale = q->input_scale;
    q->output_zero_point = gives_sums ? 0 : q->input_zero_point;
    if (!read_scale(c, ROLE_OUTPUT_SCALE, &q->output_scale))
        return false;
    if (!read_int32(c, ROLE_OUTPUT_ZERO_POINT, &q->output_zero_point))
        return false;
    if (c->args[ROLE_OUTPUT_SCALE] && !c->args[ROLE_INPUT_SCALE])
        return FAIL(c->job, SP_VALUE_ERROR, "input_scale",
                    "%s is given, so input_scale is needed too", c->args[ROLE_OUTPUT_SCALE]->name);
    if (c->dialect->quantization->pools_rescale)
        return true;
    const char *rule = "the input's, since only the onnx dialect has a pool that rescales";
    if (q->output_scale != q->input_scale)
        return refuse_value(c->job, c->args[ROLE_OUTPUT_SCALE], rule);
    if (q->output_zero_point != q->input_zero_point && !gives_sums)
        return refuse_value(c->job, c->args[ROLE_OUTPUT_ZERO_POINT], rule);
    return true;
}

/* ---- The clamp ---- */

static bool find_activation_bounds(call *c, sp_bounds *bounds_out)
{
    const activation *a = c->activation;
    *bounds_out = sp_clamp_of(&c->op);
    if (!a)
        return true;
    const field *named = c->args[ROLE_FUSED_ACTIVATION];
    named = named ? named : c->args[ROLE_ACTIVATION];
    bool gives_sums = c->op.quantization.rounding == SP_ROUND_NONE && c->info->family != MAX_POOL;
    if (a->kind != ACTIVATION_RELU && (c->op.quantization.output_scale == 0 || gives_sums))
        return FAIL(c->job, SP_VALUE_ERROR, named->name,
                    "%s %s needs scales, which turn its bounds into integers; without them, give "
                    "activation_min and activation_max",
                    named->name, text_excerpt(c->job->arena, named->value));
    *bounds_out = sp_activation_bounds(&c->op, (float)a->low, (float)a->high);
    return true;
}

static bool refuse_range(call *c, const field *f, int64_t low, int64_t high)
{
    return refuse_value(c->job, f,
                        text_format(c->job->arena, "in %" PRId64 "..%" PRId64, low, high));
}

/* An activation and an integer clamp together leave what both allow. */
static bool read_clamp(call *c)
{
    sp_quantization *q = &c->op.quantization;
    const field *least = c->args[ROLE_ACTIVATION_MIN], *most = c->args[ROLE_ACTIVATION_MAX];
    const field *bound = least ? least : most;
    if (!c->activation && !bound)
        return true;
    if (sp_operand_dtype(&c->op, &c->op.output) == SP_INT64)
        return FAIL(c->job, SP_VALUE_ERROR, bound ? bound->name : NULL,
                    "the int64 accumulators of an int16 input take no activation and no clamp");
    sp_bounds type = sp_clamp_of(&c->op), kept;
    int32_t low = (int32_t)type.low, high = (int32_t)type.high;
    if (!read_int32(c, ROLE_ACTIVATION_MIN, &low) || !read_int32(c, ROLE_ACTIVATION_MAX, &high))
        return false;
    if (!find_activation_bounds(c, &kept))
        return false;
    if (low < type.low || low > kept.high)
        return refuse_range(c, least, type.low, kept.high);
    q->low = low > kept.low ? low : (int32_t)kept.low;
    if (high > type.high || high < q->low)
        return refuse_range(c, most, q->low, type.high);
    q->high = high < kept.high ? high : (int32_t)kept.high;
    q->clamps = true;
    c->activation = NULL;
    return true;
}

bool quantization_read(call *c)
{
    sp_quantization *q = &c->op.quantization;
    if (!read_scale(c, ROLE_INPUT_SCALE, &q->input_scale))
        return false;
    if (!read_int32(c, ROLE_INPUT_ZERO_POINT, &q->input_zero_point))
        return false;
    if (!(c->info->family & CONVS ? read_convolution(c) : read_pool(c)))
        return false;
    if (c->op.fill == SP_FILL_CONSTANT)
        c->op.fill_value.i = q->input_zero_point;
    return read_clamp(c);
}
