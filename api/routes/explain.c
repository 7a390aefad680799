/* POST /v1/OP/explain, which lists the taps and the arithmetic behind one output cell. */
#include "api/base/numbers.h"
#include "api/base/table.h"
#include "api/calls/compute.h"
#include "api/calls/dialect.h"
#include "api/calls/padding.h"
#include "api/request/arguments.h"
#include "api/request/json.h"
#include "api/routes/route.h"

enum { MOST_TAPS = 1 << 16, MOST_TAPS_AS_TEXT = 256, MOST_TERMS = 64, WORK_PER_LISTED_TAP = 50000 };

typedef struct explanation {
    call call;
    int64_t cell[TENSOR_MAX_RANK], image, channel;
    sp_trace trace;
    sp_tap *taps;
    int count;
} explanation;

static bool read_cell(explanation *e, const field *f, int64_t *flat_out)
{
    api_job *job = e->call.job;
    const tensor *output = &e->call.output;
    const char *rule = text_format(job->arena, "an index into the output, whose shape is %s (%s)",
                                   tensor_shape_text(job, output), output->layout);
    integers list;
    if (!f)
        return FAIL(job, SP_VALUE_ERROR, "cell", "explain needs cell, %s", rule);
    if (!read_integers(job, f, &list))
        return false;
    *flat_out = 0;
    for (int i = 0; i < output->rank; i++) {
        if (list.count != output->rank || list.values[i] < 0 || list.values[i] >= output->shape[i])
            return refuse_value(job, f, rule);
        e->cell[i] = list.values[i];
        e->image = output->layout[i] == 'N' ? e->cell[i] : e->image;
        e->channel = output->layout[i] == 'C' ? e->cell[i] : e->channel;
        *flat_out = *flat_out * output->shape[i] + e->cell[i];
    }
    return true;
}

static void keep_tap(void *context, const sp_tap *tap)
{
    explanation *e = context;
    e->taps[e->count++] = *tap;
}

static bool trace(explanation *e, int64_t cell)
{
    call *c = &e->call;
    api_job *job = c->job;
    double taps = call_taps(c);
    if (taps > MOST_TAPS)
        return FAIL(job, SP_TOO_LARGE, NULL, "a window has %.0f taps, and explain lists at most %d",
                    taps, MOST_TAPS);
    e->trace = (sp_trace){.visit = keep_tap, .context = e};
    if (!job_charge_work(job, taps * WORK_PER_LISTED_TAP))
        return false;
    if (!call_load(c))
        return false;
    if (!tensor_load(job, &c->input, c->op.dtype))
        return false;
    if (!ALLOCATE(job, e->taps, taps))
        return false;
    job_add_time(job, &job->decode);
    bool traced = sp_trace_cell(&c->op, c->input.data, c->filter.data, c->bias.data, cell,
                                &e->trace, &job->error);
    job_add_time(job, &job->compute);
    return traced;
}

/* ---- One tap ---- */

/* Sets its index among the input's own axes, and returns whether that lies in the padding. */
static bool place_tap(const explanation *e, const sp_tap *tap, int64_t index[TENSOR_MAX_RANK])
{
    const call *c = &e->call;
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

/* Such as "1 x 2 + 3 x 4 = 14", or "max(1, 3) = 3". */
static const char *arithmetic(const explanation *e)
{
    static const struct {
        const char *open, *between, *with_weight;
    } forms[] = {
        [SP_CONV] = {"", " + ", " x "},        [SP_CONV_TRANSPOSE] = {"", " + ", " x "},
        [SP_MAX_POOL] = {"max(", ", "},        [SP_AVG_POOL] = {"(", " + "},
        [SP_DILATION] = {"max(", ", ", " + "}, [SP_EROSION] = {"min(", ", ", " - "},
    };
    const call *c = &e->call;
    sp_kind kind = c->op.kind;
    writer w = {.arena = c->job->arena};
    int terms = 0;
    writer_puts(&w, forms[kind].open);
    for (const sp_tap *tap = e->taps; tap < e->taps + e->count; tap++) {
        if (tap->input == SP_IGNORED_CELL || terms++ >= MOST_TERMS)
            continue;
        writer_printf(&w, "%s%s", terms > 1 ? forms[kind].between : "",
                      value_text(c, tap_value(c, tap)));
        if (c->filter.name)
            writer_printf(&w, "%s%s", forms[kind].with_weight,
                          value_text(c, tensor_at(&c->filter, tap->weight)));
    }
    if (terms > MOST_TERMS)
        writer_printf(&w, "%s%d more", forms[kind].between, terms - MOST_TERMS);
    writer_printf(&w, "%s%s", terms ? "" : "nothing", forms[kind].open[0] ? ")" : "");
    if (c->bias.name)
        writer_printf(&w, " + %s", value_text(c, tensor_at(&c->bias, e->channel)));
    if (kind == SP_AVG_POOL && terms)
        writer_printf(&w, " / %" PRId64, e->trace.divisor);
    writer_printf(&w, " = %s", value_text(c, e->trace.value));
    return writer_join(&w).data;
}

/* ---- Replies ---- */

static void add_index(cJSON *parent, const char *name, const tensor *t, int64_t flat_index)
{
    int64_t index[TENSOR_MAX_RANK];
    tensor_locate(t, flat_index, index);
    json_add_integers(parent, name, index, t->rank);
}

static void add_tap(cJSON *taps, const explanation *e, const sp_tap *tap)
{
    const call *c = &e->call;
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
    if (c->filter.name) {
        json_add_number(object, "weight", c->op.dtype, tensor_at(&c->filter, tap->weight));
        add_index(object, "weight_index", &c->filter, tap->weight);
    }
}

static cJSON *to_json(const explanation *e)
{
    const call *c = &e->call;
    cJSON *reply = cJSON_CreateObject();
    json_add_integers(reply, "cell", e->cell, c->output.rank);
    json_add_number(reply, "value", c->op.dtype, e->trace.value);
    if (c->returns_indices)
        json_add_integer(reply, "index", e->trace.index);
    if (c->op.kind == SP_AVG_POOL)
        json_add_integer(reply, "divisor", e->trace.divisor);
    if (c->bias.name)
        json_add_number(reply, "bias", c->op.dtype, tensor_at(&c->bias, e->channel));
    json_add_string(reply, "arithmetic", arithmetic(e));
    cJSON *taps = json_add(reply, "taps", cJSON_CreateArray());
    for (int i = 0; i < e->count && job_tick(c->job, 1); i++)
        add_tap(taps, e, &e->taps[i]);
    cJSON *formula = json_add(reply, "formula", cJSON_CreateObject());
    for (int i = 0; i < c->op.rank; i++)
        json_add(formula, sp_axis_name(&c->op, i), padding_formula(c, i));
    json_add(reply, "padding", padding_to_json(c));
    return reply;
}

static void add_row(table *t, const explanation *e, const sp_tap *tap)
{
    const call *c = &e->call;
    int64_t index[TENSOR_MAX_RANK];
    bool padding = place_tap(e, tap, index);
    table_end_row(t);
    table_add(t, text_sizes(t->arena, index, c->input.rank));
    table_add(t, !padding         ? ""
                 : tap->input < 0 ? "padding"
                                  : text_format(t->arena, "padding from %s",
                                                tensor_index_text(c->job, &c->input, tap->input)));
    table_add(t, tap->input == SP_IGNORED_CELL ? "ignored" : value_text(c, tap_value(c, tap)));
    if (c->filter.name) {
        table_add(t, value_text(c, tensor_at(&c->filter, tap->weight)));
        table_add(t, tensor_index_text(c->job, &c->filter, tap->weight));
    }
}

static void write_text(const explanation *e, writer *w)
{
    static const char *const headings[] = {"input", "", "value", "weight", "filter"};
    const call *c = &e->call;
    writer_printf(w, "%s in %s: output%s = %s\n\n", c->info->name, c->dialect->name,
                  text_sizes(w->arena, e->cell, c->output.rank), value_text(c, e->trace.value));
    table t = {.arena = w->arena, .left_columns = 2};
    for (int i = 0; i < (c->filter.name ? 5 : 3); i++)
        table_add(&t, headings[i]);
    for (int i = 0; i < e->count && i < MOST_TAPS_AS_TEXT; i++)
        add_row(&t, e, &e->taps[i]);
    table_write(&t, w, 2);
    if (e->count > MOST_TAPS_AS_TEXT)
        writer_printf(w, "  and %d more taps; JSON lists them all\n", e->count - MOST_TAPS_AS_TEXT);
    writer_printf(w, "\n  %s\n", arithmetic(e));
    for (int i = 0; i < c->op.rank; i++) {
        const cJSON *lines = padding_formula(c, i), *line;
        writer_printf(w, "\n%s, padding %s:\n", sp_axis_name(&c->op, i), c->mode);
        cJSON_ArrayForEach (line, lines)
            writer_printf(w, "  %s\n", line->valuestring);
    }
}

bool answer_explain(api_job *job, route_input *in, api_reply *out)
{
    explanation e = {0};
    int64_t cell = 0;
    const field *asked = form_take(&in->fields, "cell");
    if (!route_describe_call(job, in, &e.call) || !call_check_plain(&e.call, "explain"))
        return false;
    if (!read_cell(&e, asked, &cell))
        return false;
    if (!trace(&e, cell))
        return false;
    if (in->style.format == FORMAT_JSON)
        return reply_json(to_json(&e), out);
    write_text(&e, &out->body);
    return true;
}
