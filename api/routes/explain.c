/* POST /v1/OP/explain, which traces the windows behind one output cell. */
#include "api/calls/compute.h"
#include "api/replies/explanation.h"
#include "api/request/arguments.h"
#include "api/routes/route.h"

enum { MOST_TAPS = 1 << 16, WORK_PER_LISTED_TAP = 50000 };

static bool read_cell(explanation *e, const field *f)
{
    api_job *job = e->call->job;
    const tensor *output = &e->call->output;
    const char *rule = text_format(job->arena, "an index into the output, whose shape is %s (%s)",
                                   tensor_shape_text(job, output), output->layout);
    integers list;
    if (!f && output->rank == 0)
        return true;
    if (!f)
        return FAIL(job, SP_VALUE_ERROR, "cell", "explain needs cell, %s", rule);
    if (!read_integers(job, f, &list))
        return false;
    if (list.count != output->rank)
        return refuse_value(job, f, rule);
    int64_t *position = e->position;
    for (int i = 0; i < output->rank; i++) {
        if (list.values[i] < 0 || list.values[i] >= output->shape[i])
            return refuse_value(job, f, rule);
        e->cell[i] = list.values[i];
        if (output->layout[i] == 'N')
            e->image = e->cell[i];
        else if (output->layout[i] == 'C')
            e->channel = e->cell[i];
        else
            *position++ = e->cell[i];
    }
    return true;
}

/* The flat index of the op's own output at the cell's image and position, in `channel`. */
static int64_t flat_cell(const explanation *e, int64_t channel)
{
    const call *c = e->call;
    bool channels_first = c->op.layout == SP_CHANNELS_FIRST;
    int64_t channels = c->geometry.out_channels;
    int64_t flat = channels_first ? e->image * channels + channel : e->image;
    for (int i = 0; i < c->op.rank; i++)
        flat = flat * c->geometry.axes[i].output + e->position[i];
    return channels_first ? flat : flat * channels + channel;
}

static void keep_tap(void *context, const sp_tap *tap)
{
    traced_window *w = context;
    if (w->count < MOST_TAPS)
        w->taps[w->count] = *tap;
    w->count += w->count <= MOST_TAPS;
}

static bool may_proceed(void *context, int worker)
{
    (void)worker;
    const traced_window *w = context;
    return job_may_proceed(w->call->job);
}

static bool trace_window(const call *c, int64_t channel, int64_t cell, traced_window *w)
{
    api_job *job = c->job;
    double taps = call_taps(c);
    *w = (traced_window){.call = c, .channel = channel};
    w->trace = (sp_trace){
        .visit = keep_tap, .context = w, .proceed = may_proceed, .indices = c->places.data};
    if (!ALLOCATE(job, w->taps, taps < MOST_TAPS ? taps : MOST_TAPS))
        return false;
    if (!sp_trace_cell(&c->op, c->input.data, c->filter.data, c->bias.data, cell, &w->trace,
                       &job->error))
        return false;
    if (w->count > MOST_TAPS)
        return FAIL(job, SP_TOO_LARGE, NULL,
                    "explain lists at most %d taps, and more indices name this cell", MOST_TAPS);
    return true;
}

/* Traces the pointwise stage on an input of one pixel, which holds the depthwise results. */
static bool trace_pointwise(explanation *e)
{
    api_job *job = e->call->job;
    call *pixel;
    traced_window *w;
    if (!ALLOCATE(job, pixel, 1) || !ALLOCATE(job, w, 1))
        return false;
    *pixel = *e->call->pointwise;
    pixel->op.batch = 1;
    for (int i = 0; i < pixel->op.rank; i++)
        pixel->op.axes[i].input = 1;
    pixel->input.count = e->window_count;
    void *values = tensor_allocate(job, &pixel->input);
    if (!values)
        return false;
    for (int i = 0; i < e->window_count; i++)
        sp_store(pixel->input.dtype, values, i, e->windows[i].trace.value);
    e->last = w;
    return trace_window(pixel, e->channel, e->channel, w);
}

/* An unpooling looks at every index of a channel, but lists only those that name the cell. */
static bool charge_taps(const call *c, int64_t windows)
{
    double taps = call_taps(c) * (double)windows;
    if (c->info->family == UNPOOL)
        return job_charge_work(c->job, taps * SP_WORK_PER_TRACED_TAP);
    if (taps > MOST_TAPS)
        return FAIL(c->job, SP_TOO_LARGE, NULL,
                    "a window has %.0f taps, and explain lists at most %d", taps, MOST_TAPS);
    return job_charge_work(c->job, taps * WORK_PER_LISTED_TAP);
}

static bool trace(call *c, explanation *e)
{
    api_job *job = c->job;
    int64_t windows = c->pointwise ? c->geometry.out_channels : 1;
    if (!charge_taps(c, windows))
        return false;
    if (!call_load(c))
        return false;
    if (!tensor_load(job, &c->input, c->op.dtype))
        return false;
    if (!ALLOCATE(job, e->windows, windows))
        return false;
    job_add_time(job, &job->decode);
    e->window_count = (int)windows;
    e->last = e->windows;
    for (int i = 0; i < e->window_count; i++) {
        int64_t channel = c->pointwise ? i : e->channel;
        if (!trace_window(c, channel, flat_cell(e, channel), &e->windows[i]))
            return false;
    }
    if (c->pointwise && !trace_pointwise(e))
        return false;
    job_add_time(job, &job->compute);
    return true;
}

bool answer_explain(api_job *job, route_input *in, api_reply *out)
{
    call c;
    explanation e = {.call = &c};
    const field *asked = form_take(&in->fields, "cell");
    if (!route_describe_call(job, in, &c))
        return false;
    if (!read_cell(&e, asked))
        return false;
    if (!trace(&c, &e))
        return false;
    if (in->style.format == FORMAT_JSON)
        return reply_json(explanation_to_json(&e), out);
    explanation_write_text(&e, &out->body);
    return true;
}
