#include "api/replies/explanation.h"

#include "api/base/numbers.h"
#include "api/base/table.h"
#include "api/calls/dialect.h"
#include "api/calls/filter_order.h"
#include "api/calls/padding.h"
#include "api/calls/quantization_report.h"
#include "api/replies/drawing.h"
#include "api/replies/requantization.h"
#include "api/request/json.h"

enum { MOST_TAPS_AS_TEXT = 256, MOST_TERMS = 64, MOST_LISTED_WINDOWS = 1024 };

/* ---- One tap ---- */

/* Sets its index among the input's own axes, and returns whether that lies in the padding. */
static bool place_tap(const explanation *e, const sp_tap *tap, int64_t index[TENSOR_MAX_RANK])
{
    const call *c = e->call;
    bool padding = false;
    if (c->has_batch)
        *index++ = e->image;
    if (c->has_channels && c->op.layout == SP_CHANNELS_FIRST)
        *index++ = tap->channel;
    for (int i = 0; i < c->op.rank; i++) {
        *index++ = tap->position[i];
        padding |= tap->position[i] < 0 || tap->position[i] >= c->op.axes[i].input;
    }
    *index = tap->channel; /* past the input's rank unless channels come last */
    return padding;
}

static sp_scalar tap_value(const call *c, const sp_tap *tap)
{
    return tap->input == SP_CONSTANT_CELL ? c->op.fill_value : tensor_at(&c->input, tap->input);
}

static const char *value_text(const call *c, sp_scalar value)
{
    return number_text(c->job->arena, c->op.dtype, value);
}

static const char *element_text(const call *c, const tensor *t, int64_t index)
{
    return number_text(c->job->arena, t->dtype, tensor_at(t, index));
}

/* A footprint alone has no weights to show. */
static bool has_weights(const call *c)
{
    return c->filter.name && !c->is_flat;
}

/* ---- Arithmetic ---- */

static bool averages(const call *c)
{
    return c->info->family & AVERAGES;
}

static void write_difference(int64_t value, int64_t zero_point, writer *w)
{
    if (zero_point == 0)
        writer_printf(w, "%" PRId64, value);
    else
        writer_printf(w, "(%" PRId64 " %c %" PRId64 ")", value, zero_point < 0 ? '+' : '-',
                      imaxabs(zero_point));
}

static void write_quantized_term(const traced_window *window, const sp_tap *tap, writer *w)
{
    const call *c = window->call;
    write_difference(tap_value(c, tap).i,
                     requantization_keeps_zero_point(c) ? 0 : c->op.quantization.input_zero_point,
                     w);
    if (!has_weights(c))
        return;
    writer_puts(w, c->info->traits->arithmetic.with_weight);
    write_difference(tensor_at(&c->filter, tap->weight).i,
                     sp_scaling_of(&c->op, window->channel).filter_zero_point, w);
}

static void write_term(const traced_window *window, const sp_tap *tap, writer *w)
{
    const call *c = window->call;
    sp_scalar value = tap_value(c, tap);
    const char *number = value_text(c, value);
    if (c->op.kind != SP_LP_POOL)
        writer_puts(w, number);
    else if (!c->op.norm.keeps_signs)
        writer_printf(w, "|%s|^%g", number, c->op.norm.p);
    else
        writer_printf(w, value.f < 0 ? "(%s)^%g" : "%s^%g", number, c->op.norm.p);
    if (has_weights(c))
        writer_printf(w, "%s%s", c->info->traits->arithmetic.with_weight,
                      element_text(c, &c->filter, tap->weight));
}

/* Such as "1 x 2 + 3 x 4", or "max(1, 3)". Returns the number of terms. */
static int write_terms(const traced_window *window, writer *w)
{
    const call *c = window->call;
    const char *open = c->info->traits->arithmetic.open;
    const char *between = c->info->traits->arithmetic.between;
    int terms = 0;
    writer_puts(w, open);
    for (const sp_tap *tap = window->taps; tap < window->taps + window->count; tap++) {
        if (tap->input == SP_IGNORED_CELL || terms++ >= MOST_TERMS)
            continue;
        writer_puts(w, terms > 1 ? between : "");
        (call_is_quantized(c) ? write_quantized_term : write_term)(window, tap, w);
    }
    if (terms > MOST_TERMS)
        writer_printf(w, "%s%d more", between, terms - MOST_TERMS);
    writer_printf(w, "%s%s", terms ? "" : "nothing", open[0] ? ")" : "");
    return terms;
}

/* The left side of the window's equation. */
static const char *expression(const traced_window *window)
{
    const call *c = window->call;
    writer w = {.arena = c->job->arena};
    double taps = call_taps(c);
    bool rescales = c->op.norm.rescales && (double)window->trace.divisor < taps;
    writer_puts(&w, rescales ? "(" : "");
    int terms = write_terms(window, &w);
    if (c->bias.name)
        writer_printf(&w, " + %s", element_text(c, &c->bias, window->channel));
    if (averages(c) && terms)
        writer_printf(&w, " / %" PRId64, window->trace.divisor);
    if (rescales)
        writer_printf(&w, " x %.0f / %" PRId64 ")", taps, window->trace.divisor);
    if (c->op.kind == SP_LP_POOL)
        writer_printf(&w, "^(1/%g)", c->op.norm.p);
    return writer_join(&w).data;
}

static const char *equation(const traced_window *window)
{
    const call *c = window->call;
    return text_format(c->job->arena, "%s = %s", expression(window),
                       value_text(c, window->trace.value));
}

/* The cell's value, after any activation. */
static sp_scalar final_value(const explanation *e)
{
    sp_dtype dtype = e->call->output.dtype;
    sp_epilogue clip = activation_epilogue(e->call->activation, dtype);
    sp_scalar element;
    sp_store(dtype, &element, 0, e->last->trace.value);
    sp_finish(dtype, &element, &element, 1, &clip);
    return sp_load(dtype, &element, 0);
}

static requantization requantize(const explanation *e)
{
    writer terms = {.arena = e->call->job->arena};
    write_terms(e->last, &terms);
    return requantization_of(e->call, e->channel, &e->last->trace, writer_join(&terms).data);
}

/* Such as "max(1, 3) = 3", or "relu(1 x -2) = relu(-2) = 0". */
static const char *arithmetic(const explanation *e)
{
    const call *c = e->call;
    if (!c->activation)
        return equation(e->last);
    const char *name = c->activation->name;
    return text_format(c->job->arena, "%s(%s) = %s(%s) = %s", name, expression(e->last), name,
                       value_text(c, e->last->trace.value), value_text(c, final_value(e)));
}

/* ---- JSON ---- */

static void add_index(cJSON *parent, const char *name, const tensor *t, int64_t flat_index)
{
    int64_t index[TENSOR_MAX_RANK];
    tensor_locate(t, flat_index, index);
    json_add_integers(parent, name, index, t->rank);
}

static void add_weight(cJSON *object, const call *c, const sp_tap *tap)
{
    json_add_number(object, "weight", c->filter.dtype, tensor_at(&c->filter, tap->weight));
    add_index(object, "weight_index", filter_as_sent(c), filter_sent_index(c, tap->weight));
}

static void add_tap(cJSON *taps, const explanation *e, const sp_tap *tap)
{
    const call *c = e->call;
    cJSON *object = json_add(taps, NULL, cJSON_CreateObject());
    int64_t index[TENSOR_MAX_RANK];
    bool padding = place_tap(e, tap, index);
    json_add_integers(object, "index", index, c->input.rank);
    json_add(object, "padding", cJSON_CreateBool(padding));
    if (padding && tap->input >= 0)
        add_index(object, "source", &c->input, tap->input);
    if (tap->input == SP_IGNORED_CELL)
        json_add(object, "value", cJSON_CreateNull());
    else
        json_add_number(object, "value", c->op.dtype, tap_value(c, tap));
    if (has_weights(c))
        add_weight(object, c, tap);
}

static void add_taps(cJSON *reply, const explanation *e)
{
    cJSON *taps = json_add(reply, "taps", cJSON_CreateArray());
    for (const traced_window *w = e->windows; w < e->windows + e->window_count; w++)
        for (int i = 0; i < w->count && job_tick(e->call->job, 1); i++)
            add_tap(taps, e, &w->taps[i]);
}

static void add_depthwise_results(cJSON *reply, const explanation *e)
{
    const call *c = e->call;
    cJSON *results = json_add(reply, "depthwise", cJSON_CreateArray());
    for (int i = 0; i < e->window_count && job_tick(c->job, e->windows[i].count); i++) {
        cJSON *object = json_add(results, NULL, cJSON_CreateObject());
        json_add_number(object, "value", c->op.dtype, e->windows[i].trace.value);
        json_add_string(object, "arithmetic", equation(&e->windows[i]));
        add_weight(object, e->last->call, &e->last->taps[i]);
    }
}

static void add_adaptive_windows(cJSON *reply, const call *c)
{
    cJSON *axes = json_add(reply, "windows", cJSON_CreateObject());
    for (int axis = 0; axis < c->op.rank; axis++) {
        cJSON *list = json_add(axes, sp_axis_name(&c->op, axis), cJSON_CreateArray());
        int64_t output = c->geometry.axes[axis].output;
        for (int64_t i = 0; i < output && i < MOST_LISTED_WINDOWS; i++) {
            sp_cells cells = sp_adaptive_window(c->op.axes[axis].input, output, i);
            json_add_integers(list, NULL, (int64_t[]){cells.first, cells.first + cells.count - 1},
                              2);
        }
    }
}

cJSON *explanation_to_json(const explanation *e)
{
    const call *c = e->call;
    const sp_trace *trace = &e->last->trace;
    const tensor *bias = &e->last->call->bias;
    cJSON *reply = cJSON_CreateObject();
    json_add_integers(reply, "cell", e->cell, c->output.rank);
    json_add_number(reply, "value", c->output.dtype, final_value(e));
    if (c->returns_indices)
        json_add_integer(reply, "index", trace->index);
    if (averages(c))
        json_add_integer(reply, "divisor", trace->divisor);
    if (bias->name)
        json_add_number(reply, "bias", bias->dtype, tensor_at(bias, e->channel));
    if (c->activation) {
        json_add_string(reply, "activation", c->activation->name);
        json_add_number(reply, "before_activation", c->op.dtype, trace->value);
    }
    if (call_is_quantized(c)) {
        requantization steps = requantize(e);
        json_add_string(reply, "arithmetic", requantization_line(&steps));
        json_add(reply, "requantization", requantization_to_json(&steps));
        json_add(reply, "quantization", quantization_to_json(c));
    } else {
        json_add_string(reply, "arithmetic", arithmetic(e));
    }
    add_taps(reply, e);
    if (c->pointwise)
        add_depthwise_results(reply, e);
    if (c->info->family & ADAPTIVE_POOLS)
        add_adaptive_windows(reply, c);
    cJSON *formula = json_add(reply, "formula", cJSON_CreateObject());
    for (int i = 0; i < c->op.rank; i++)
        json_add(formula, sp_axis_name(&c->op, i), padding_formula(c, i));
    json_add(reply, "padding", padding_to_json(c));
    return reply;
}

/* ---- Text ---- */

static void add_row(table *t, const explanation *e, const sp_tap *tap)
{
    const call *c = e->call;
    int64_t index[TENSOR_MAX_RANK];
    bool padding = place_tap(e, tap, index);
    table_end_row(t);
    table_add(t, text_sizes(t->arena, index, c->input.rank));
    table_add(t, !padding         ? ""
                 : tap->input < 0 ? "padding"
                                  : text_format(t->arena, "padding from %s",
                                                tensor_index_text(c->job, &c->input, tap->input)));
    table_add(t, tap->input == SP_IGNORED_CELL ? "ignored" : value_text(c, tap_value(c, tap)));
    if (has_weights(c)) {
        table_add(t, element_text(c, &c->filter, tap->weight));
        table_add(t,
                  tensor_index_text(c->job, filter_as_sent(c), filter_sent_index(c, tap->weight)));
    }
}

static void write_taps(const explanation *e, writer *w)
{
    static const char *const headings[] = {"input", "", "value", "weight", "filter"};
    table t = {.arena = w->arena, .left_columns = 2};
    for (int i = 0; i < (has_weights(e->call) ? 5 : 3); i++)
        table_add(&t, headings[i]);
    int count = 0;
    for (const traced_window *window = e->windows; window < e->windows + e->window_count; window++)
        for (int i = 0; i < window->count; i++)
            if (count++ < MOST_TAPS_AS_TEXT)
                add_row(&t, e, &window->taps[i]);
    if (count == 0 && e->call->info->family == UNPOOL)
        writer_puts(w, "  No index names this cell.\n");
    else
        table_write(&t, w, 2);
    if (count > MOST_TAPS_AS_TEXT)
        writer_printf(w, "  and %d more taps; JSON lists them all\n", count - MOST_TAPS_AS_TEXT);
}

static void write_depthwise_results(const explanation *e, writer *w)
{
    writer_puts(w, "\n");
    for (int i = 0; i < e->window_count && i < MOST_TERMS; i++)
        writer_printf(w, "  depthwise %d: %s\n", i, equation(&e->windows[i]));
    if (e->window_count > MOST_TERMS)
        writer_printf(w, "  and %d more channels\n", e->window_count - MOST_TERMS);
}

void explanation_write_text(const explanation *e, writer *w)
{
    const call *c = e->call;
    writer_printf(w, "%s in %s: output%s = %s\n\n", c->info->name, c->dialect->name,
                  text_sizes(w->arena, e->cell, c->output.rank),
                  number_text(w->arena, c->output.dtype, final_value(e)));
    write_taps(e, w);
    if (c->pointwise)
        write_depthwise_results(e, w);
    if (call_is_quantized(c)) {
        requantization steps = requantize(e);
        requantization_write_text(&steps, w);
    } else {
        writer_printf(w, "\n  %s%s\n", c->pointwise ? "pointwise: " : "", arithmetic(e));
    }
    for (int i = 0; i < c->op.rank; i++) {
        const cJSON *lines = padding_formula(c, i), *line;
        writer_printf(w, "\n%s, padding %s:\n", sp_axis_name(&c->op, i), c->mode);
        cJSON_ArrayForEach (line, lines)
            writer_printf(w, "  %s\n", line->valuestring);
    }
    if (c->info->family & ADAPTIVE_POOLS)
        draw_adaptive_windows(c, w);
}
