/* The cause `activation`: a clip that the call lacks, or the lack of one that it has. */
#include "api/diagnosis/cause.h"

#include "api/base/numbers.h"
#include "api/calls/dialect.h"
#include "api/request/json.h"

#include <math.h>

static void add_clip(variants *v, exact low, exact high)
{
    if (low >= high || v->lowest < low || v->highest > high)
        return;
    const activation *own = v->call->activation;
    if (own && low == own->low && high == own->high)
        return;
    hypothesis *h = variants_add(v);
    h->clip.given = true;
    h->clip.low = low;
    h->clip.high = high;
}

/* A clip to the whole range of an integer type is that type's saturation. */
static bool saturates(const variants *v)
{
    for (int i = 0; i < COUNT_OF(narrow_types); i++)
        if (v->highest == exact_of(narrow_types[i], sp_dtype_highest(narrow_types[i])))
            return v->truth->inquiry->sums && variants_are_of_type(v, narrow_types[i]);
    return false;
}

/* An end of the output's type is no clip. */
static void add_quantized_clip(variants *v, exact low, exact high)
{
    sp_dtype dtype = v->call->output.dtype;
    sp_bounds own = sp_clamp_of(&v->call->op);
    if (low == (exact)own.low && high == (exact)own.high)
        return;
    add_clip(v, low > exact_of(dtype, sp_dtype_lowest(dtype)) ? low : -INFINITY,
             high < exact_of(dtype, sp_dtype_highest(dtype)) ? high : INFINITY);
}

/* Returns false if the call lacks the scale that the activation's bounds need. */
static bool find_quantized_bounds(const call *c, activation_kind kind, sp_bounds *bounds_out)
{
    const activation *a = activation_of_kind(kind);
    *bounds_out =
        sp_activation_bounds(&c->op, a ? (float)a->low : -INFINITY, a ? (float)a->high : INFINITY);
    return kind <= ACTIVATION_RELU || c->op.quantization.output_scale != 0;
}

static void list_quantized_clips(variants *v)
{
    sp_bounds bounds, own = sp_clamp_of(&v->call->op);
    for (activation_kind kind = 0; kind < ACTIVATION_COUNT; kind++)
        if (find_quantized_bounds(v->call, kind, &bounds))
            add_quantized_clip(v, (exact)bounds.low, (exact)bounds.high);
    bool has_floor = v->lowest == 0 || v->at_lowest >= LEAST_CELLS_TO_INFER;
    bool has_ceiling = v->at_highest >= LEAST_CELLS_TO_INFER;
    if (v->lowest == v->highest || !variants_fit(v, &format_whole))
        return;
    if (has_floor)
        add_quantized_clip(v, v->lowest, (exact)own.high);
    if (has_ceiling)
        add_quantized_clip(v, (exact)own.low, v->highest);
    if (has_floor && has_ceiling)
        add_quantized_clip(v, v->lowest, v->highest);
}

static void list_clips(variants *v)
{
    if (call_is_quantized(v->call)) {
        list_quantized_clips(v);
        return;
    }
    if (v->call->activation)
        add_clip(v, -INFINITY, INFINITY);
    add_clip(v, 0, INFINITY);
    add_clip(v, 0, 6);
    if (saturates(v) || v->lowest == v->highest)
        return;
    bool has_floor =
        v->lowest == 0 || (v->at_lowest >= LEAST_CELLS_TO_INFER && isfinite(v->lowest));
    bool has_ceiling = v->at_highest >= LEAST_CELLS_TO_INFER && isfinite(v->highest);
    if (has_floor && v->lowest != 0)
        add_clip(v, v->lowest, INFINITY);
    if (has_ceiling)
        add_clip(v, -INFINITY, v->highest);
    if (has_floor && has_ceiling)
        add_clip(v, v->lowest, v->highest);
}

static const char *add_clip_bound(const call *c, cJSON *value, const char *key, exact bound)
{
    sp_dtype dtype = c->op.dtype;
    if (sp_dtype_kind(dtype) != 'f' && (fabsl(bound) >= 0x1p63 || bound != floorl(bound)))
        dtype = SP_FLOAT64;
    sp_scalar number = exact_to_scalar(dtype, bound);
    json_add_number(value, key, dtype, number);
    return number_text(c->job->arena, dtype, number);
}

static const char *say_quantized_clip(const call *c, const hypothesis *h, cJSON *entry)
{
    sp_bounds type, named, own = sp_clamp_of(&c->op);
    find_quantized_bounds(c, ACTIVATION_LINEAR, &type);
    int64_t low = isinf(h->clip.low) ? type.low : (int64_t)h->clip.low;
    int64_t high = isinf(h->clip.high) ? type.high : (int64_t)h->clip.high;
    const char *ranges = SAY(c,
                             "your output is clamped to %" PRId64 "..%" PRId64
                             ", and this %s call to %" PRId64 "..%" PRId64,
                             low, high, c->dialect->title, own.low, own.high);
    for (activation_kind kind = 0; kind < ACTIVATION_COUNT; kind++) {
        const activation *a = activation_of_kind(kind);
        if (!find_quantized_bounds(c, kind, &named) || named.low != low || named.high != high)
            continue;
        json_add_string(entry, "value", a ? a->name : "linear");
        return SAY(c, "%s. Yours is the clamp of %s", ranges, a ? a->name : "no activation");
    }
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_integer(value, "min", low);
    json_add_integer(value, "max", high);
    bool is_relu = low == 0 && own.low != 0 && own.low == c->op.quantization.output_zero_point;
    return is_relu ? SAY(c, "%s. A ReLU clamps at the output's zero point", ranges) : ranges;
}

static const char *say_activation(const call *c, const hypothesis *h, cJSON *entry)
{
    if (call_is_quantized(c))
        return say_quantized_clip(c, h, entry);
    const char *own =
        c->activation ? SAY(c, "ends with %s", c->activation->name) : "has no activation";
    own = SAY(c, "this %s call %s", c->dialect->title, own);
    if (isinf(h->clip.low) && isinf(h->clip.high)) {
        json_add_string(entry, "value", "linear");
        return SAY(c, "your output has no activation; %s", own);
    }
    if (h->clip.low == 0 && (isinf(h->clip.high) || h->clip.high == 6)) {
        bool six = h->clip.high == 6;
        json_add_string(entry, "value", six ? "relu6" : "relu");
        return SAY(c, "your output has been through %s; %s", six ? "ReLU6" : "ReLU", own);
    }
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    const char *low = add_clip_bound(c, value, "min", h->clip.low);
    const char *high = add_clip_bound(c, value, "max", h->clip.high);
    return SAY(c, "your output is clipped to the range from %s to %s; %s", low, high, own);
}

const cause cause_activation = {
    .name = "activation",
    .families = ALL_FAMILIES,
    MEMBER(clip),
    .list = list_clips,
    .say = say_activation,
};
