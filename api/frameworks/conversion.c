#include "api/frameworks/conversion.h"

#include "api/calls/padding.h"
#include "api/calls/quantization.h"

enum { TICKS_PER_CHANNEL = 64 };

sp_op conversion_real_op(sp_op quantized)
{
    sp_op op = quantized;
    op.dtype = SP_FLOAT32;
    op.quantization = (sp_quantization){0};
    op.input = op.filter = op.bias = op.output = (sp_operand){0};
    if (op.fill == SP_FILL_CONSTANT)
        op.fill_value.f =
            (double)(quantized.fill_value.i - quantized.quantization.input_zero_point);
    return op;
}

/* ---- Types ---- */

typedef struct conversion {
    sp_dtype dtype, filter_dtype;  /* the output has the input's type */
    int64_t input, filter, output; /* what is added to each tensor and to its zero point */
    bool is_possible;              /* the target has types for the filter's zero points */
} conversion;

static bool convolves(const translation *t)
{
    return t->source->info->family & CONVS;
}

static int64_t offset_between(sp_dtype from, sp_dtype to)
{
    return sp_dtype_lowest(to).i - sp_dtype_lowest(from).i;
}

static bool has_filter_zero_point(const call *c, int64_t value)
{
    sp_channel_integers zeros = c->op.quantization.filter_zero_points;
    for (int64_t i = 0; i < zeros.count && job_tick(c->job, 1); i++)
        if (zeros.values[i] != value)
            return false;
    return zeros.count > 0 || value == 0;
}

static conversion choose_types(const translation *t)
{
    const call *c = t->source;
    conversion v = {.dtype = c->op.dtype, .filter_dtype = SP_INT8, .is_possible = true};
    if (t->target->quantizes_to_uint8)
        v.dtype = SP_UINT8;
    sp_dtype filter = convolves(t) ? c->op.filter.dtype : SP_INT8;
    if (convolves(t) && t->target->has_symmetric_filters) {
        bool is_symmetric = has_filter_zero_point(c, offset_between(SP_INT8, filter));
        bool is_per_tensor = c->op.quantization.filter_scales.count == 1 &&
                             has_filter_zero_point(c, sp_scaling_of(&c->op, 0).filter_zero_point);
        v.is_possible = is_symmetric || (is_per_tensor && v.dtype != SP_INT16);
        v.filter_dtype = is_symmetric ? SP_INT8 : SP_UINT8;
        v.dtype = v.dtype == SP_INT16 ? SP_INT16 : v.filter_dtype;
    }
    v.input = offset_between(c->op.dtype, v.dtype);
    v.filter = offset_between(filter, v.filter_dtype);
    v.output = offset_between(c->output.dtype, v.dtype);
    return v;
}

/* Whether the translation has steps beyond one padding of the input and a crop. */
static bool needs_other_steps(const translation *t)
{
    bool changes_values = t->divides_by_mask || t->scale != 0 || !sides_are_empty(&t->extended);
    bool pads_twice = !sides_are_empty(&t->filled) && !sides_are_empty(&t->ignored);
    return changes_values || pads_twice || t->dilates_filter || t->splits_groups;
}

const char *conversion_refusal(const translation *t)
{
    const call *c = t->source;
    const sp_quantization *q = &c->op.quantization;
    const quantization_rules *rules = t->target->dialect->quantization;
    const char *title = t->target->dialect->title;
    if (!rules)
        return text_format(t->arena, "samepad knows no quantized calls in %s", title);
    if (t->refusal)
        return t->refusal;
    if (q->multipliers.count > 0 || (q->rounding == SP_ROUND_NONE && !is_maximum(t)))
        return "a quantized call is translated by its scales, and this one is not rounded by any";
    if (c->op.dtype == SP_INT16 && rules->wide_convolution == SP_UNQUANTIZED)
        return text_format(t->arena, "%s has no quantized kernels for int16", title);
    bool rescales = q->output_scale != q->input_scale;
    rescales |= q->output_zero_point != q->input_zero_point;
    if (!convolves(t) && rescales && !rules->pools_rescale)
        return text_format(t->arena, "%s's quantized pools keep the input's scale and zero point",
                           title);
    if (!choose_types(t).is_possible)
        return text_format(t->arena,
                           "%s takes a filter with a zero point only in uint8, with one scale and "
                           "one zero point",
                           title);
    if (needs_other_steps(t))
        return text_format(t->arena,
                           "%s needs more steps for this window than a quantized translation has; "
                           "translate it with float tensors",
                           title);
    return NULL;
}

/* The rule of the target's own runtime. */
static sp_rounding rule_of(const translation *t)
{
    const quantization_rules *rules = t->target->dialect->quantization;
    if (convolves(t))
        return t->source->op.bias.dtype == SP_INT64 ? rules->wide_convolution : rules->convolution;
    if (is_maximum(t))
        return SP_ROUND_NONE;
    bool is_whole = sides_are_empty(&t->filled) && sides_are_empty(&t->ignored) &&
                    call_covers_unpadded_input(t->source);
    return is_whole && rules->whole_average != SP_UNQUANTIZED ? rules->whole_average
                                                              : rules->average;
}

/* ---- The reply ---- */

static void add_scale(cJSON *parent, const char *name, float scale)
{
    if (scale != 0)
        json_add_number(parent, name, SP_FLOAT32, (sp_scalar){.f = scale});
}

static void add_filter(cJSON *parent, const call *c, int64_t offset)
{
    const sp_quantization *q = &c->op.quantization;
    cJSON *scales = json_add(parent, "filter_scale", cJSON_CreateArray());
    for (int64_t i = 0; i < q->filter_scales.count && job_tick(c->job, TICKS_PER_CHANNEL); i++)
        add_scale(scales, NULL, q->filter_scales.values[i]);
    cJSON *zeros = json_add(parent, "filter_zero_point", cJSON_CreateArray());
    int64_t count = larger(q->filter_zero_points.count, 1);
    for (int64_t i = 0; i < count && job_tick(c->job, TICKS_PER_CHANNEL); i++)
        json_add_integer(zeros, NULL, sp_scaling_of(&c->op, i).filter_zero_point + offset);
}

void conversion_add_members(const translation *t, cJSON *entry)
{
    const call *c = t->source;
    const sp_quantization *q = &c->op.quantization;
    conversion v = choose_types(t);
    cJSON *arguments = json_add(entry, "quantization", cJSON_CreateObject());
    json_add_string(arguments, "dtype", sp_dtype_name(v.dtype));
    if (!c->lacks_scales) {
        add_scale(arguments, "input_scale", q->input_scale);
        json_add_integer(arguments, "input_zero_point", q->input_zero_point + v.input);
    }
    if (convolves(t) && !c->lacks_scales)
        add_filter(arguments, c, v.filter);
    add_scale(arguments, "output_scale", q->output_scale);
    json_add_integer(arguments, "output_zero_point", q->output_zero_point + v.output);
    if (q->clamps) {
        json_add_integer(arguments, "activation_min", q->low + v.output);
        json_add_integer(arguments, "activation_max", q->high + v.output);
    }
    cJSON *offsets = json_add(entry, "offsets", cJSON_CreateObject());
    json_add_integer(offsets, "input", v.input);
    if (convolves(t))
        json_add_integer(offsets, "filter", v.filter);
    json_add_integer(offsets, "output", v.output);
}

static void write_offset(writer *w, const char *name, int64_t offset, sp_dtype dtype)
{
    if (offset != 0)
        writer_printf(w, "The %s is %s there, with values that are %s by 128. ", name,
                      sp_dtype_name(dtype), offset > 0 ? "higher" : "lower");
}

static void write_bias(writer *w, const translation *t)
{
    bool is_float = t->source->op.bias.dtype == SP_FLOAT32;
    if (is_float == t->target->dialect->quantization->has_float_bias)
        return;
    writer_puts(w, is_float ? "A bias is int32 there: divide it by input_scale x filter_scale, and "
                              "round it. "
                            : "A bias is float32 there: multiply it by input_scale x "
                              "filter_scale. ");
}

static void write_padding(writer *w, const translation *t, const conversion *v)
{
    const sp_op *op = &t->source->op;
    if (sides_are_empty(&t->filled) && sides_are_empty(&t->ignored))
        return;
    if (op->fill != SP_FILL_CONSTANT && op->fill != SP_FILL_IGNORED)
        writer_printf(w, "Pad the input first, in NumPy's %s mode. ", padding_fill_words[op->fill]);
    else if (op->fill == SP_FILL_CONSTANT && op->fill_value.i != op->quantization.input_zero_point)
        writer_printf(w, "Pad the input first, with %" PRId64 ". ", op->fill_value.i + v->input);
    else if (op->fill == SP_FILL_IGNORED && is_maximum(t))
        writer_puts(w, "Pad the input first, with the lowest value of its type. ");
    else
        writer_puts(w, "Pad the input first, with its zero point. ");
}

const char *conversion_note(const translation *t)
{
    conversion v = choose_types(t);
    writer w = {.arena = t->arena};
    write_offset(&w, "input", v.input, v.dtype);
    write_offset(&w, "filter", v.filter, v.filter_dtype);
    write_offset(&w, "output", v.output, v.dtype);
    if (convolves(t))
        write_bias(&w, t);
    write_padding(&w, t, &v);
    sp_rounding ours = t->source->op.quantization.rounding, theirs = rule_of(t);
    if (theirs != ours)
        writer_printf(&w,
                      "%s rounds by the rule %s, and this call by %s, so some outputs may be a "
                      "step apart. ",
                      t->target->dialect->title, sp_rounding_info_of(theirs).name,
                      sp_rounding_info_of(ours).name);
    writer_puts(&w, "There is no code, since the bits depend on the kernel that a runtime picks.");
    return writer_join(&w).data;
}
