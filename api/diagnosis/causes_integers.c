/* Causes in a quantized op's zero points, and in the widths of its integers. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/request/json.h"

/* ---- zero_point ---- */

static const struct mistake {
    const char *name;
    zero_point_fault fault;
    const char *words;
} mistakes[] = {
    {"padding", {.pads_with = PADS_WITH_ZERO}, "pads with 0, where the input's zero point belongs"},
    {"padding_sign",
     {.pads_with = PADS_WITH_OFFSET},
     "pads with the input's offset, which is minus its zero point; the zero point belongs there"},
    {"input_sign",
     {.input = OFFSET_NEGATED},
     "adds the input's zero point, which must be subtracted; an input_offset is minus the zero "
     "point"},
    {"input_left_out", {.input = OFFSET_LEFT_OUT}, "does not subtract the input's zero point"},
    {"filter_sign",
     {.filter = OFFSET_NEGATED},
     "adds the filter's zero point, which must be subtracted"},
    {"filter_left_out", {.filter = OFFSET_LEFT_OUT}, "does not subtract the filter's zero point"},
    {"both_signs",
     {.input = OFFSET_NEGATED, .filter = OFFSET_NEGATED},
     "adds the zero points of the input and the filter, which must be subtracted"},
    {"output_sign",
     {.output = OFFSET_NEGATED},
     "subtracts the output's zero point, which must be added"},
    {"output_left_out", {.output = OFFSET_LEFT_OUT}, "does not add the output's zero point"},
    {"all_left_out",
     {.input = OFFSET_LEFT_OUT, .filter = OFFSET_LEFT_OUT, .output = OFFSET_LEFT_OUT},
     "uses no zero point at all"},
};

static bool pads_with_zero_point(const call *c)
{
    return c->op.fill == SP_FILL_CONSTANT && op_fill_adds_nothing(&c->op);
}

static bool applies(const inquiry *q, const zero_point_fault *f)
{
    const call *c = q->call;
    const sp_quantization *own = &c->op.quantization;
    bool has_input = own->input_zero_point != 0, has_output = own->output_zero_point != 0;
    bool has_filter = q->filter_zeros_vary || sp_scaling_of(&c->op, 0).filter_zero_point != 0;
    if (f->pads_with)
        return has_input && pads_with_zero_point(c);
    if (own->rounding == SP_ROUND_AWAY) /* It averages the raw values, and uses no zero point. */
        return false;
    if (f->input && f->filter && f->output)
        return has_input + has_filter + has_output > 1;
    return (!f->input || has_input) && (!f->filter || has_filter) && (!f->output || has_output);
}

/* A kernel with a wrong input offset may skip the padded cells, or read them as input. */
static void list_zero_points(variants *v)
{
    if (!call_is_quantized(v->call))
        return;
    for (const struct mistake *m = mistakes; m < mistakes + COUNT_OF(mistakes); m++) {
        zero_point_fault fault = m->fault;
        fault.known = (int)(m - mistakes);
        if (!applies(v->truth->inquiry, &fault))
            continue;
        variants_add(v)->zero_point = fault;
        fault.pads_with = PADS_WITH_NOTHING;
        if (fault.input && pads_with_zero_point(v->call))
            variants_add(v)->zero_point = fault;
    }
}

static const char *say_zero_point(const call *c, const hypothesis *h, cJSON *entry)
{
    const zero_point_fault *f = &h->zero_point;
    const sp_quantization *own = &c->op.quantization;
    const struct mistake *m = &mistakes[f->known];
    json_add_string(entry, "value", m->name);
    if (f->filter)
        return SAY(c, "your output %s", m->words);
    return SAY(c, "your output %s. In this call %s is %" PRId32, m->words,
               f->output ? "output_zero_point" : "input_zero_point",
               f->output ? own->output_zero_point : own->input_zero_point);
}

static bool zero_points_differ(const hypothesis *a, const hypothesis *b)
{
    return a->zero_point.known != b->zero_point.known;
}

const cause cause_zero_point = {
    .name = "zero_point",
    .families = QUANTIZED_FAMILIES & ~MAX_POOL,
    MEMBER(zero_point),
    .changes_windows = true,
    .differ = zero_points_differ,
    .list = list_zero_points,
    .say = say_zero_point,
};

/* ---- saturation ---- */

/* With an odd number of channels, a pair may or may not span two taps. */
static void list_pairs(variants *v, saturation_fault fault)
{
    const call *c = v->call;
    int64_t channels = c->op.channels / c->geometry.groups;
    for (int within_taps = 0; within_taps <= (channels % 2 && channels > 1); within_taps++) {
        for (int skips = 0; skips <= pads_with_zero_point(c); skips++) {
            hypothesis *h = variants_add(v);
            h->saturation.fault = fault;
            h->saturation.within_taps = within_taps;
            h->saturation.skips_padding = skips;
        }
    }
}

static void list_saturations(variants *v)
{
    const call *c = v->call;
    if (!call_is_quantized(c))
        return;
    if (call_is_requantized(c)) {
        variants_add(v)->saturation.fault = SATURATION_WRAPS;
        variants_add(v)->saturation.fault = SATURATION_WRAPS_ABOVE;
    }
    if (!(c->info->family & CONVS) || sp_dtype_size(c->op.dtype) > 1)
        return;
    if (c->filter.dtype == SP_INT8)
        list_pairs(v, SATURATION_OF_UNSIGNED_PAIRS);
    list_pairs(v, SATURATION_OF_PAIRS);
}

static const char *say_saturation(const call *c, const hypothesis *h, cJSON *entry)
{
    sp_bounds clamp = sp_clamp_of(&c->op);
    if (hypothesis_sums_pairs(h)) {
        json_add_string(entry, "value", "pairs");
        return h->saturation.fault == SATURATION_OF_PAIRS
                   ? "your output saturates the sum of each two products at 16 bits; the whole sum "
                     "needs 32"
                   : "your output saturates the sum of each two uint8 x int8 products at 16 bits, "
                     "as x86's pmaddubsw does. ONNX Runtime and PyTorch use it on a CPU without "
                     "VNNI. Inputs or weights of 7 bits avoid the saturation";
    }
    json_add_string(entry, "value", "wraps");
    return SAY(c, "your output wraps around in %s; it must be clamped to %" PRId64 "..%" PRId64,
               sp_dtype_name(c->output.dtype), clamp.low, clamp.high);
}

static bool saturations_differ(const hypothesis *a, const hypothesis *b)
{
    return hypothesis_sums_pairs(a) != hypothesis_sums_pairs(b);
}

const cause cause_saturation = {
    .name = "saturation",
    .families = QUANTIZED_FAMILIES & ~MAX_POOL,
    MEMBER(saturation),
    .differ = saturations_differ,
    .list = list_saturations,
    .say = say_saturation,
};
