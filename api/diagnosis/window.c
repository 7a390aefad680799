#include "api/diagnosis/window.h"

#include "api/diagnosis/bounds.h"

#include <math.h>

enum { WORK_PER_WINDOW = 10000 };

typedef struct walk {
    const computation *k;
    const cell *cell;
    tap_taker *take;
    void *context;
} walk;

static bool is_past_window(const walk *w, const sp_tap *tap)
{
    for (int i = 0; i < w->k->op.rank; i++) {
        sp_cells span = computation_span(w->k, i, w->cell->at[AXIS_SPATIAL + i]);
        if (tap->position[i] >= span.first + span.count)
            return true;
    }
    return false;
}

/* The tap's weight is multiplied by `factor`. */
static void take_tap(const walk *w, const sp_tap *tap, exact factor)
{
    const computation *k = w->k;
    if (k->h->windows == WINDOWS_END_AT_FLOOR && is_past_window(w, tap))
        return;
    int64_t offset = k->h->bounds.fault ? bounds_offset_read(k, w->cell, tap) : tap->input;
    if (offset == SP_IGNORED_CELL)
        return;
    exact weight = k->geometry.filter_count ? computation_weight(k, tap->weight) : 1;
    if (k->op.footprint && weight != 0)
        return;
    if (k->inquiry->filter_zeros_vary)
        weight -= computation_filter_zero(k, w->cell->at[AXIS_CHANNEL]);
    exact input = offset == SP_CONSTANT_CELL ? computation_fill(k) : computation_input(k, offset);
    w->take(w->context, input, weight * factor);
}

static void visit_one_stage(void *context, const sp_tap *tap)
{
    take_tap(context, tap, 1);
}

/* Given a tap of the first depthwise channel, takes that tap of every one, by way of its pointwise
 * weight. This spares a trace for each channel. */
static void visit_both_stages(void *context, const sp_tap *first)
{
    const walk *w = context;
    const computation *k = w->k;
    int64_t middles = k->geometry.out_channels, multiplier = middles / k->op.channels;
    int64_t step =
        k->op.filter_layout == SP_TAPS_FIRST; /* from one channel's weight to the next's */
    if (k->op.filter_layout == SP_TAPS_LAST)
        step = k->geometry.filter_count / middles;
    for (int64_t middle = 0; inquiry_step(k->inquiry, middle, middles); middle++) {
        sp_tap tap = *first;
        tap.channel = middle / multiplier;
        tap.weight += middle * step;
        if (tap.input >= 0)
            tap.input += tap.channel * k->input.step[AXIS_CHANNEL];
        take_tap(w, &tap, computation_pointwise(k, middle, w->cell->at[AXIS_CHANNEL]));
    }
}

/* The library passes one context to both of its callbacks. */
typedef struct visitor {
    api_job *job;
    tap_visitor *visit;
    void *context;
} visitor;

static void pass_on(void *context, const sp_tap *tap)
{
    const visitor *v = context;
    v->visit(v->context, tap);
}

static bool may_proceed(void *context, int worker)
{
    (void)worker;
    const visitor *v = context;
    return job_may_proceed(v->job);
}

void window_visit(const computation *k, const cell *c, tap_visitor *visit, void *context)
{
    inquiry *q = k->inquiry;
    visitor v = {q->call->job, visit, context};
    sp_trace trace = {
        .visit = pass_on, .proceed = may_proceed, .context = &v, .indices = q->call->places.data};
    sp_op op = k->op;
    op.footprint = false; /* The trace would go by the call's weights, and not by those read. */
    if (inquiry_charge_work(q, WORK_PER_WINDOW + call_taps(q->call) * SP_WORK_PER_TRACED_TAP))
        q->failed |= !sp_trace_cell(&op, q->call->input.data, q->call->filter.data, NULL,
                                    grid_offset(&k->windows, c), &trace, &q->call->job->error);
}

void window_walk(const computation *k, const cell *c, tap_taker *take, void *context)
{
    window_visit(k, c, visit_one_stage, &(walk){k, c, take, context});
}

void window_walk_both_stages(const computation *k, const cell *c, tap_taker *take, void *context)
{
    cell first = *c;
    first.at[AXIS_CHANNEL] = 0;
    window_visit(k, &first, visit_both_stages, &(walk){k, c, take, context});
}

double window_count_cells(const computation *k, const cell *c)
{
    double cells = 1;
    for (int i = 0; i < k->op.rank; i++) { /* The taps that count lie in low..high. */
        const sp_axis *a = &k->op.axes[i];
        const sp_extent *e = &k->geometry.axes[i];
        sp_cells span = computation_span(k, i, c->at[AXIS_SPATIAL + i]);
        if (computation_is_adaptive(k)) {
            cells *= (double)span.count;
            continue;
        }
        bool ignores = k->op.fill == SP_FILL_IGNORED;
        int64_t start = span.first;
        double low = ignores ? 0 : (double)start,
               high = (double)(a->input - 1 + (ignores && e->after > 0 ? 0 : e->after));
        double first = fmax(ceil((low - (double)start) / (double)a->dilation), 0);
        double last =
            fmin(floor((high - (double)start) / (double)a->dilation), (double)a->kernel - 1);
        cells *= fmax(last - first + 1, 0);
    }
    return cells;
}

double window_divisor(const computation *k, const cell *c)
{
    return k->op.divisor ? (double)k->op.divisor : fmax(window_count_cells(k, c), 1);
}
