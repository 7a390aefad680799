/* Causes that add to the values, narrow them or round them. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/request/json.h"

#include <math.h>

/* ---- bias ---- */

static const struct {
    const char *name, *words;
} bias_sources[] = {
    [CHANNEL_REVERSED] = {"reversed", "in reverse order"},
    [CHANNEL_IN_GROUP] = {"first_group", "of the first group to every group"},
    [CHANNEL_FIRST] = {"first_channel", "of the first channel to every channel"},
    [CHANNEL_NEXT] = {"next_channel", "of the next channel"},
    [CHANNEL_PREVIOUS] = {"previous_channel", "of the previous channel"},
};

static double inputs_per_group(const call *c)
{
    return (double)last_stage(c)->op.channels / (double)last_stage(c)->geometry.groups;
}

static void list_biases(variants *v)
{
    if (!last_stage(v->call)->bias.name)
        return;
    const double times[] = {0, 2, -1, inputs_per_group(v->call), call_taps(v->call)};
    for (int i = 0; i < COUNT_OF(times); i++)
        if (times[i] != 1)
            variants_add(v)->bias.extra = times[i] - 1;
    for (int source = COUNT_OF(bias_sources) - 1; source > 0; source--)
        if (bias_sources[source].name && last_stage(v->call)->bias.count > 1)
            variants_add(v)->bias.source = (channel_map)source;
}

static const char *say_bias(const call *c, const hypothesis *h, cJSON *entry)
{
    double times = h->bias.extra + 1;
    if (h->bias.source) {
        json_add_string(entry, "value", bias_sources[h->bias.source].name);
        return SAY(c, "your output adds the bias %s", bias_sources[h->bias.source].words);
    }
    json_add_integer(entry, "value", (int64_t)times);
    if (times <= 0)
        return times == 0 ? "your output leaves out the bias" : "your output subtracts the bias";
    return SAY(c, "your output adds the bias %.0f times%s; it must be added once", times,
               times == inputs_per_group(c) ? ", once for each input channel"
               : times == call_taps(c)      ? ", once for each tap"
                                            : "");
}

const cause cause_bias = {
    .name = "bias",
    .families = CONV_LAYERS,
    MEMBER(bias),
    .list = list_biases,
    .say = say_bias,
};

/* ---- overflow ---- */

static void add_overflow(variants *v, narrowing how, sp_dtype dtype, direction d)
{
    hypothesis *h = variants_add(v);
    h->overflow.given = true;
    h->overflow.how = how;
    h->overflow.dtype = dtype;
    h->overflow.direction = d;
}

/* A convolution's results may be stored as integers, and integer morphology may add otherwise. */
static void list_overflows(variants *v)
{
    sp_dtype own = v->call->op.dtype;
    if (call_is_quantized(v->call))
        return;
    if (v->call->info->family & MORPHOLOGY) {
        if (sp_dtype_kind(own) == 'f' || sp_dtype_size(own) == 8)
            return;
        add_overflow(v, NARROW_NEVER, own, TOWARD_ZERO);
        if (variants_are_of_type(v, own)) {
            add_overflow(v, NARROW_BY_CLAMPING, own, TOWARD_ZERO);
            add_overflow(v, NARROW_BY_WRAPPING, own, TOWARD_ZERO);
        }
        return;
    }
    for (int i = 0; i < COUNT_OF(narrow_types); i++) {
        if (!variants_are_of_type(v, narrow_types[i]))
            continue;
        for (narrowing how = NARROW_BY_CLAMPING; how <= NARROW_BY_WRAPPING; how++) {
            add_overflow(v, how, narrow_types[i], TOWARD_ZERO);
            add_overflow(v, how, narrow_types[i], TO_NEAREST_EVEN);
        }
    }
}

static const char *say_overflow(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const modes[] = {"widens", "saturates", "wraps"};
    static const char *const sums[] = {"keeps sums in a wider type than",
                                       "saturates sums to the range of",
                                       "compares sums first, and only then wraps them into"};
    const char *type = sp_dtype_name(h->overflow.dtype);
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "dtype", type);
    json_add_string(value, "mode", modes[h->overflow.how]);
    if (sp_dtype_kind(c->op.dtype) == 'f')
        return SAY(c, "your output %s results to the range of %s; %s keeps them in %s",
                   modes[h->overflow.how], type, c->dialect->title, sp_dtype_name(c->op.dtype));
    return SAY(c, "your output %s %s; %s wraps each sum before it compares", sums[h->overflow.how],
               type, c->dialect->title);
}

const cause cause_overflow = {
    .name = "overflow",
    .families = CONV_LAYERS | MORPHOLOGY,
    MEMBER(overflow),
    .changes_windows = true,
    .list = list_overflows,
    .say = say_overflow,
};

/* ---- precision ---- */

static const rounding roundings[] = {
    {&format_whole, TO_NEAREST_EVEN},    {&format_whole, TO_NEAREST_AWAY},
    {&format_whole, TOWARD_ZERO},        {&format_whole, DOWNWARD},
    {&format_bfloat16, TO_NEAREST_EVEN}, {&format_bfloat16, TOWARD_ZERO},
    {&format_tf32, TO_NEAREST_EVEN},     {&format_tf32, TO_NEAREST_AWAY},
    {&format_tf32, TOWARD_ZERO},         {&format_float16, TO_NEAREST_EVEN},
    {&format_float32, TO_NEAREST_EVEN},
};

static const struct rounded_part {
    const char *name;
    bool input, filter, bias, results;
} rounded_parts[] = {
    {"results", .results = true},
    {"operands and results", true, true, true, true},
    {"operands and results", true, true, false, true},
    {"operands", true, true, true},
    {"operands", true, true},
    {"weights", .filter = true},
    {"weights", .filter = true, .bias = true},
    {"input", .input = true},
};

/* A narrower format is, and so is float32 where the call asks for TF32, which no CPU has. */
static bool is_worth_trying(const inquiry *q, const number_format *format)
{
    if (format == &format_float32 && q->factors.format == &format_tf32)
        return true;
    return format == &format_whole || format->epsilon > format_of(q->value_type)->epsilon;
}

static void list_precisions(variants *v)
{
    const call *c = v->call;
    sp_dtype own = v->truth->inquiry->value_type;
    bool fits = false;
    for (const rounding *r = roundings; r < roundings + COUNT_OF(roundings); r++) {
        if (sp_dtype_kind(own) != 'f' || !is_worth_trying(v->truth->inquiry, r->format))
            continue;
        if (r->format == &format_tf32 && !(c->info->family & CONV_LAYERS))
            continue;
        /* TF32 is a format of the factors in a matrix product, and never one of results. */
        if (r == roundings || r->format != r[-1].format)
            fits = r->format != &format_tf32 && variants_fit(v, r->format);
        for (int i = 0; i < COUNT_OF(rounded_parts); i++) {
            const struct rounded_part *part = &rounded_parts[i];
            bool applies = !part->results || fits;
            applies &= !part->filter || c->filter.name || (part->input && part->results);
            applies &= !part->bias || last_stage(c)->bias.name;
            if (!applies)
                continue;
            hypothesis *h = variants_add(v);
            h->precision.rounding = *r;
            h->precision.input = part->input;
            h->precision.filter = part->filter;
            h->precision.bias = part->bias;
            h->precision.results = part->results;
        }
    }
}

static const char *own_format(const call *c)
{
    if (c->op.precision == SP_PRECISION_TF32 && c->info->family & CONV_LAYERS)
        return format_tf32.name;
    if (c->op.precision == SP_PRECISION_FLOAT16)
        return format_float16.name;
    return sp_dtype_name(c->op.precision == SP_PRECISION_BFLOAT16 ? SP_BFLOAT16 : c->op.dtype);
}

static const char *say_precision(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const directions[] = {"nearest", "nearest", "toward_zero", "down"};
    static const char *const manners[] = {"", "", " toward zero", " down"};
    const struct rounded_part *part = rounded_parts;
    while (part->input != h->precision.input || part->filter != h->precision.filter ||
           part->results != h->precision.results)
        part++;
    rounding r = h->precision.rounding;
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "format", r.format->name);
    json_add_string(value, "of", part->name);
    json_add_string(value, "direction", directions[r.direction]);
    return SAY(c, "your output has its %s rounded%s to %s; this %s call is in %s", part->name,
               manners[r.direction], r.format == &format_whole ? "whole numbers" : r.format->name,
               c->dialect->title, own_format(c));
}

/* TF32 and float16 have the same digits, and differ only in their range. */
static bool formats_differ(const hypothesis *a, const hypothesis *b)
{
    return a->precision.rounding.format != b->precision.rounding.format;
}

const cause cause_precision = {
    .name = "precision",
    .families = ALL_FAMILIES,
    MEMBER(precision),
    .differ = formats_differ,
    .list = list_precisions,
    .say = say_precision,
};
