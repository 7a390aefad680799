#include "api/frameworks/script.h"

#include "api/base/numbers.h"
#include "api/calls/layout.h"
#include "api/calls/padding.h"
#include "api/request/json.h"

#include <math.h>
#include <stdarg.h>

void script_line(translation *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    writer_puts(&t->code, "    ");
    writer_vprintf(&t->code, format, arguments);
    writer_puts(&t->code, "\n");
    va_end(arguments);
}

static void write_value(writer *w, const cJSON *value, const char brackets[2])
{
    if (cJSON_IsNull(value)) {
        writer_puts(w, "None");
        return;
    }
    if (!cJSON_IsArray(value)) {
        writer_puts(w, cJSON_IsBool(value) ? (cJSON_IsTrue(value) ? "True" : "False")
                                           : json_print(value));
        return;
    }
    for (const cJSON *item = value->child; item; item = item->next) {
        writer_put(w, item == value->child ? (text){brackets, 1} : text_of(", "));
        write_value(w, item, brackets);
    }
    writer_put(w, (text){brackets + 1, 1});
}

const char *script_arguments(const translation *t, const char brackets[2])
{
    writer w = {.arena = t->arena};
    const cJSON *argument;
    cJSON_ArrayForEach (argument, t->args) {
        writer_printf(&w, "%s%s=", w.size ? ", " : "", argument->string);
        write_value(&w, argument, brackets);
    }
    return writer_join(&w).data;
}

const char *script_filter_argument(const translation *t)
{
    if (t->source->places.name)
        return ", indices";
    return t->source->filter.name ? text_format(t->arena, ", %s", t->filter) : "";
}

const char *script_number(const translation *t, sp_scalar value)
{
    if (sp_dtype_kind(t->op.dtype) == 'f' && !isfinite(value.f))
        return isnan(value.f) ? "np.nan" : value.f > 0 ? "np.inf" : "-np.inf";
    return number_text(t->arena, t->op.dtype, value);
}

const char *script_sides_reversed(const translation *t, const sides *s)
{
    const char *list = "";
    for (int i = 0; i < t->op.rank; i++)
        list = text_format(t->arena, "%" PRId64 ", %" PRId64 "%s%s", s->axes[i][0], s->axes[i][1],
                           i ? ", " : "", list);
    return list;
}

static int first_spatial_axis(const translation *t)
{
    return t->op.layout == SP_CHANNELS_FIRST ? 2 : 1;
}

const char *script_spatial_axes(const translation *t, sp_layout layout)
{
    static const char *const tuples[][SP_MAX_RANK] = {
        [SP_CHANNELS_LAST] = {"(1,)", "(1, 2)", "(1, 2, 3)"},
        [SP_CHANNELS_FIRST] = {"(2,)", "(2, 3)", "(2, 3, 4)"},
    };
    return tuples[layout][t->op.rank - 1];
}

const char *script_gather(translation *t, const char *x, const sides *s, sp_fill fill,
                          const char *pick)
{
    for (int i = 0; i < t->op.rank; i++) {
        int axis = first_spatial_axis(t) + i;
        script_line(t, "cells = np.pad(np.arange(%s.shape[%d]), %s, \"%s\")", x, axis,
                    text_sizes(t->arena, s->axes[i], 2), padding_fill_words[fill]);
        script_line(t, "%s = %s(%s, %s(cells), axis=%d)", x, pick, x, t->target->to_tensor, axis);
    }
    return x;
}

/* ---- Layouts ---- */

static int reorder(int rank, sp_layout from, sp_layout to, int64_t order[TENSOR_MAX_RANK])
{
    for (int i = 0; i < rank + 2; i++)
        order[i] = from == to || i == 0      ? i
                   : to == SP_CHANNELS_FIRST ? (i == 1 ? rank + 1 : i - 1)
                                             : (i == rank + 1 ? 1 : i + 1);
    return rank + 2;
}

/* Without a channel axis, a tensor is in either. */
static sp_layout source_layout(const translation *t)
{
    return strchr(t->source->output.layout, 'C') ? t->source->op.layout : t->op.layout;
}

int script_input_order(const translation *t, int64_t order[TENSOR_MAX_RANK])
{
    return reorder(t->op.rank, source_layout(t), t->op.layout, order);
}

int script_filter_order(const translation *t, int64_t order[TENSOR_MAX_RANK])
{
    int rank = t->op.rank, axes = rank + t->source->info->traits->filter_channel_axes;
    sp_filter_layout to = t->target->dialect->filter_layout, from = t->source->op.filter_layout;
    for (int i = 0; i < axes; i++) {
        if (from == to || from == SP_TAPS_ONLY)
            order[i] = i;
        else if (to == SP_TAPS_LAST)
            order[i] = i < axes - rank ? axes - 1 - i : i - (axes - rank);
        else
            order[i] = i < rank ? i + (axes - rank) : axes - 1 - i;
    }
    /* So far it leads from one layout of the library to another. Each dialect may have its own. */
    const call *c = t->source;
    for (int i = 0; i < axes && c->sent_filter; i++)
        order[i] = c->dialect->filter_order(c->info->family)[order[i]];
    if (t->target->dialect->filter_order) {
        const int *sent = t->target->dialect->filter_order(op_find(text_of(t->name))->family);
        int64_t unsent[TENSOR_MAX_RANK];
        memcpy(unsent, order, (size_t)axes * sizeof *order);
        for (int i = 0; i < axes; i++)
            order[sent[i]] = unsent[i];
    }
    return axes;
}

static const char *transposed(const translation *t, const char *array, const int64_t *order,
                              int axes)
{
    for (int i = 0; i < axes; i++)
        if (order[i] != i)
            return text_format(t->arena, "%s.transpose(%s)", array,
                               text_sizes(t->arena, order, axes));
    return array;
}

/* Subscripts that put `missing` on each axis that the call's tensor leaves out. */
static const char *subscripted(const translation *t, const char *array, bool has_channels,
                               const char *missing)
{
    const call *c = t->source;
    const char *batch = c->has_batch ? ":" : missing, *channels = has_channels ? ":" : missing;
    if (c->has_batch && has_channels)
        return array;
    return text_format(t->arena,
                       source_layout(t) == SP_CHANNELS_FIRST ? "%s[%s, %s]" : "%s[%s, ..., %s]",
                       array, batch, channels);
}

static const char *kernel_sizes(const translation *t, bool spread)
{
    const char *list = "";
    for (int i = 0; i < t->op.rank; i++)
        list = text_format(t->arena, "%s%" PRId64 ", ", list,
                           spread ? t->source->geometry.axes[i].effective_kernel
                                  : t->source->op.axes[i].kernel);
    return list;
}

static const char *ported_filter(const translation *t)
{
    const call *c = t->source;
    const char *w = t->filter, *kernel = kernel_sizes(t, false);
    bool morphs = c->info->family & MORPHOLOGY,
         taps_last = t->target->dialect->filter_layout == SP_TAPS_LAST;
    bool was_depthwise =
        c->info->family & PER_CHANNEL_CONVS && c->op.filter_layout == SP_TAPS_FIRST;
    const char *more = morphs ? "None" : "None, None";
    if (c->op.filter_layout == SP_TAPS_ONLY) {
        w = text_format(t->arena, taps_last ? "w[%s]" : "w[..., %s]", more);
        if (c->op.channels > 1)
            w = text_format(t->arena, "%s.repeat(%" PRId64 ", %d)", w, c->op.channels,
                            taps_last ? 0 : -1);
    } else if (was_depthwise && !t->depthwise)
        w = text_format(t->arena, "w.reshape(%s1, -1)", kernel);
    int64_t order[TENSOR_MAX_RANK];
    w = transposed(t, w, order, script_filter_order(t, order));
    if (t->depthwise && !was_depthwise)
        w = text_format(t->arena, "%s.reshape(%s%" PRId64 ", -1)", w, kernel, c->op.channels);
    return w;
}

static const char *spread_filter(translation *t, const char *w)
{
    script_line(t, "taps = %s", w);
    script_line(t, "w = np.zeros((%s*taps.shape[-2:]), taps.dtype)  # dilated by hand",
                kernel_sizes(t, true));
    const char *steps = "";
    for (int i = 0; i < t->op.rank; i++)
        steps = text_format(t->arena, "%s%s::%" PRId64, steps, i ? ", " : "",
                            t->source->op.axes[i].dilation);
    script_line(t, "w[%s] = taps", steps);
    return "w";
}

static void write_operand(translation *t, const char *name, const char *array)
{
    script_line(t, "%s = %s(%s)", name, t->target->to_tensor, array);
}

/* ---- Steps ---- */

static const char *combine(translation *t, const char *a, char operation, const char *b)
{
    if (t->target->graph)
        return t->target->graph->combine(t, a, operation, b);
    script_line(t, "%s = %s %c %s", a, a, operation, b);
    return a;
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    return sides_are_empty(s) ? x : t->target->pad(t, name, x, s, fill, value);
}

static const char *crop(translation *t, const char *y)
{
    const char *slices = t->op.layout == SP_CHANNELS_FIRST ? ":, :" : ":";
    sides negative = {0};
    for (int i = 0; i < t->op.rank; i++) {
        const int64_t *cut = t->cropped.axes[i];
        slices = text_format(t->arena, "%s, %" PRId64 ":%s", slices, cut[0],
                             cut[1] ? text_format(t->arena, "-%" PRId64, cut[1]) : "");
        negative.axes[i][0] = -cut[0];
        negative.axes[i][1] = -cut[1];
    }
    if (t->target->graph || sides_are_empty(&negative))
        return pad(t, "y", y, &negative, SP_FILL_CONSTANT, (sp_scalar){0});
    script_line(t, "%s = %s[%s]", y, y, slices);
    return y;
}

static bool adds_bias_inside(const translation *t)
{
    return t->target->takes_bias && sides_are_empty(&t->extended);
}

static const char *write_steps(translation *t, const char *x)
{
    bool bias_inside = adds_bias_inside(t);
    const sp_op *source = &t->source->op;
    sp_scalar zero = {0}, neutral = zero;
    if (source->kind == SP_MAX_POOL)
        neutral = sp_dtype_kind(source->dtype) == 'f' ? (sp_scalar){.f = -INFINITY}
                                                      : sp_dtype_lowest(source->dtype);
    x = pad(t, "x", x, &t->filled, source->fill, source->fill_value);
    const char *counted = "counted";
    if (t->divides_by_mask && t->target->graph)
        counted = t->target->graph->ones_like(t, x);
    else if (t->divides_by_mask)
        script_line(t, "counted = %s(x)", t->target->ones_like);
    if (t->divides_by_mask)
        counted = pad(t, "counted", counted, &t->ignored, SP_FILL_CONSTANT, zero);
    x = pad(t, "x", x, &t->ignored, SP_FILL_CONSTANT, neutral);

    const char *y = t->target->apply(t, "y", x, t->source->bias.name && bias_inside);
    if (t->divides_by_mask)
        y = combine(t, y, '/', t->target->apply(t, "counted", counted, false));
    if (t->scale != 0)
        y = combine(t, y, '*', number_text(t->arena, SP_FLOAT64, (sp_scalar){.f = t->scale}));
    y = crop(t, pad(t, "y", y, &t->extended, SP_FILL_CONSTANT, zero));
    return t->source->bias.name && !bias_inside ? combine(t, y, '+', "b") : y;
}

/* The second stage goes on writing where the first one stopped. */
static const char *write_pointwise(translation *t, const char *x)
{
    translation *second = t->pointwise;
    second->code = t->code;
    second->variables = t->variables;
    const char *y = write_steps(second, x);
    t->code = second->code;
    t->variables = second->variables;
    return y;
}

static const char *activate(translation *t, const char *y, const activation *a)
{
    if (t->target->graph)
        return t->target->graph->activate(t, y, a);
    if (t->target->works_on_arrays)
        script_line(t, "%s = %s.clip(%g, %s)", y, y, a->low,
                    script_number(t, (sp_scalar){.f = a->high}));
    else
        script_line(t, "%s = %s(%s)", y, t->target->activations[a->kind], y);
    return y;
}

static const translation *last_stage(const translation *t)
{
    return t->pointwise ? t->pointwise : t;
}

int script_operands(const translation *t, const char *names[MOST_OPERANDS])
{
    int count = 0;
    names[count++] = "x";
    if (t->source->filter.name && !t->source->is_flat)
        names[count++] = t->filter;
    if (t->source->footprint.name)
        names[count++] = "footprint";
    if (t->source->places.name)
        names[count++] = "indices";
    if (t->pointwise)
        names[count++] = t->pointwise->filter;
    if (last_stage(t)->source->bias.name)
        names[count++] = "b";
    return count;
}

static void write_heading(translation *t)
{
    const call *c = t->source;
    const char *names[MOST_OPERANDS];
    writer_printf(&t->code, "import numpy as np\n%s\n\ndef run(", t->target->imports);
    for (int i = 0, count = script_operands(t, names); i < count; i++)
        writer_printf(&t->code, "%s%s", i ? ", " : "", names[i]);
    writer_puts(&t->code, "):\n");
    script_line(
        t, "\"\"\"NumPy arrays in and out, laid out as in the %s call: x is %s.\"\"\"",
        c->dialect->title,
        tensor_layout_name(c->op.rank, (axes_form){c->op.layout, c->has_batch, c->has_channels}));
}

/* A weight of -inf leaves its tap out, of an erosion too. */
static void write_masked_filter(translation *t)
{
    const call *c = t->source;
    script_line(t, "w = np.where(footprint%s, %s, -np.inf).astype(x.dtype)",
                c->op.filter_layout == SP_TAPS_FIRST ? "[..., None]" : "", c->is_flat ? "0" : "w");
}

static void write_like_input(translation *t, const char *name)
{
    int64_t order[TENSOR_MAX_RANK];
    const char *full = subscripted(t, name, t->source->has_channels, "None");
    write_operand(t, name, transposed(t, full, order, script_input_order(t, order)));
}

static void write_operands(translation *t)
{
    const call *c = t->source;
    const translation *last = last_stage(t);
    if (c->footprint.name)
        write_masked_filter(t);
    write_like_input(t, "x");
    if (c->places.name)
        write_like_input(t, "indices");
    if (c->filter.name)
        write_operand(t, t->filter,
                      t->dilates_filter ? spread_filter(t, ported_filter(t)) : ported_filter(t));
    if (t->pointwise)
        write_operand(t, last->filter, ported_filter(last));
    if (last->source->bias.name)
        write_operand(
            t, "b",
            adds_bias_inside(last) || t->op.layout == SP_CHANNELS_LAST
                ? "b"
                : text_format(t->arena, "b.reshape(-1%.*s)", 3 * c->op.rank, ", 1, 1, 1"));
}

const char *script_write(translation *t)
{
    const call *c = t->source;
    const graph_syntax *graph = t->target->graph;
    write_heading(t);
    write_operands(t);
    if (graph)
        graph->open(t);

    const char *y = write_steps(t, "x");
    if (t->pointwise)
        y = write_pointwise(t, y);
    if (c->activation && !t->fuses_activation)
        y = activate(t, y, c->activation);
    if (graph)
        y = graph->close(t, y);
    else if (!t->target->works_on_arrays)
        y = "y.numpy()";
    int64_t order[TENSOR_MAX_RANK];
    y = transposed(t, y, order, reorder(c->op.rank, t->op.layout, source_layout(t), order));
    if (c->drops_axes)
        y = text_format(t->arena, "%s.squeeze(%s)", y, script_spatial_axes(t, source_layout(t)));
    script_line(t, "return %s", subscripted(t, y, strchr(c->output.layout, 'C'), "0"));
    return writer_join(&t->code).data;
}
