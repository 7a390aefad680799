#include "api/diagnosis/window.h"

#include "api/diagnosis/unpooling.h"

#include <math.h>

enum { WORK_PER_WINDOW = 10000 };

typedef struct walk {
    const computation *k;
    const cell *cell;
    tap_taker *take;
    void *context;
} walk;

/* ---- Wrong bounds ---- */

/* The offset that a tap outside the input reads when its bounds go unchecked. */
static int64_t overrun(const walk *w, const sp_tap *tap)
{
    const computation *k = w->k;
    const hypothesis *h = k->h;
    cell read = {{w->cell->at[AXIS_IMAGE], tap->channel}};
    int64_t in_plane = 0, plane = 1;
    for (int i = 0; i < k->op.rank; i++) {
        pads margin = h->bounds.axes >> i & 1 ? h->bounds.cells : (pads){0};
        int64_t position = tap->position[i], size = k->op.axes[i].input;
        if (position < -margin.before || position - size >= margin.after)
            return tap->input;
        read.at[AXIS_SPATIAL + i] = position;
        in_plane = in_plane * size + position;
        plane *= size;
    }
    if (h->bounds.within_plane && (in_plane < 0 || in_plane >= plane))
        return tap->input;
    int64_t offset = grid_offset(&k->input, &read);
    return offset >= 0 && offset < k->input.count ? offset : tap->input;
}

static bool is_skipped(const walk *w, const sp_tap *tap, int axis)
{
    const computation *k = w->k;
    const sp_axis *a = &k->op.axes[axis];
    int64_t position = tap->position[axis];
    if (k->h->bounds.fault == BOUND_SKIPS_INPUT)
        return position < k->h->bounds.cells.before ||
               position >= a->input - k->h->bounds.cells.after;
    sp_cells span = computation_span(k, axis, w->cell->at[AXIS_SPATIAL + axis]);
    return position == span.first + span.count - 1;
}

/* A convolution skips a tap by way of its weight, which lets the kernels compute it. */
static bool skips_taps_here(const computation *k)
{
    return k->h->bounds.fault == BOUND_SKIPS_TAP && !(k->inquiry->call->info->family & CONV_LAYERS);
}

/* The offset that a tap reads, SP_CONSTANT_CELL or SP_IGNORED_CELL. */
static int64_t offset_read(const walk *w, const sp_tap *tap)
{
    const computation *k = w->k;
    bound_fault fault = k->h->bounds.fault;
    if (fault == BOUND_OVERRUN)
        return overrun(w, tap);
    if (fault != BOUND_SKIPS_INPUT && !skips_taps_here(k))
        return tap->input;
    bool is_constant = fault == BOUND_SKIPS_INPUT && k->op.fill == SP_FILL_CONSTANT &&
                       tap->input != SP_IGNORED_CELL;
    for (int i = 0; i < k->op.rank; i++)
        if (k->h->bounds.axes >> i & 1 && is_skipped(w, tap, i))
            return is_constant ? SP_CONSTANT_CELL : SP_IGNORED_CELL;
    return tap->input;
}

bool window_is_irregular(const computation *k, const cell *c)
{
    bound_fault fault = k->h->bounds.fault;
    if (k->h->windows == WINDOWS_END_AT_FLOOR)
        return true;
    if (k->inquiry->filter_zeros_vary || k->op.quantization.rounding == SP_ROUND_DEQUANTIZED)
        return true;
    if (fault != BOUND_OVERRUN && fault != BOUND_SKIPS_INPUT)
        return skips_taps_here(k);
    for (int i = 0; i < k->op.rank; i++)
        if (k->h->bounds.axes >> i & 1 &&
            computation_nears_edge(k, i, c->at[AXIS_SPATIAL + i], fault == BOUND_SKIPS_INPUT))
            return true;
    return false;
}

/* ---- The taps ---- */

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
    int64_t offset = k->h->bounds.fault ? offset_read(w, tap) : tap->input;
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

static void visit(void *context, const sp_tap *tap)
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

static bool may_proceed(void *context, int worker)
{
    (void)worker;
    const walk *w = context;
    return job_may_proceed(w->k->inquiry->call->job);
}

typedef void tap_visitor(void *walk, const sp_tap *tap);

/* Traces the window that the op has at the walk's cell, but in `channel`. */
static void trace_taps(walk *w, int64_t channel, tap_visitor *visitor)
{
    const computation *k = w->k;
    inquiry *q = k->inquiry;
    cell c = *w->cell;
    c.at[AXIS_CHANNEL] = channel;
    sp_trace trace = {
        .visit = visitor, .proceed = may_proceed, .context = w, .indices = q->call->places.data};
    sp_op op = k->op;
    op.footprint = false; /* The trace would go by the call's weights, and not by those read. */
    if (inquiry_charge_work(q, WORK_PER_WINDOW + call_taps(q->call) * SP_WORK_PER_TRACED_TAP))
        q->failed |= !sp_trace_cell(&op, q->call->input.data, q->call->filter.data, NULL,
                                    grid_offset(&k->windows, &c), &trace, &q->call->job->error);
}

void window_walk(const computation *k, const cell *c, tap_taker *take, void *context)
{
    trace_taps(&(walk){k, c, take, context}, c->at[AXIS_CHANNEL], visit);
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

/* ---- The result ---- */

typedef struct tally {
    const computation *k;
    estimate result;
    int64_t taps;
} tally;

static void take_product(void *context, exact input, exact weight)
{
    tally *t = context;
    t->result.value += input * weight;
    t->result.scale += fabs((double)(input * weight));
    t->taps++;
}

static void take_quantized_cell(void *context, exact input, exact weight)
{
    tally *t = context;
    float scale = t->k->op.quantization.input_scale;
    take_product(t, input, weight);
    t->result.dequantized += (float)input * (scale != 0 ? scale : 1);
}

/* A search traces thousands of windows, so the usual convolution is summed without `exact`. A
 * double holds the product of two floats exactly. */
static bool is_float32_convolution(const computation *k)
{
    bool has_weights = k->inquiry->sums && k->geometry.filter_count > 0;
    bool reads_as_given = !k->h->bounds.fault && !k->moves_input && !k->input_rounding.format;
    return has_weights && reads_as_given && k->op.dtype == SP_FLOAT32;
}

typedef struct float_sum {
    const float *input, *weights; /* `weights` is NULL if the computation changes them */
    double value, scale;
} float_sum;

static void visit_floats(void *context, const sp_tap *tap)
{
    const walk *w = context;
    float_sum *sum = w->context;
    if (tap->input == SP_IGNORED_CELL)
        return;
    double input = tap->input == SP_CONSTANT_CELL ? w->k->op.fill_value.f : sum->input[tap->input];
    double weight =
        sum->weights ? sum->weights[tap->weight] : (double)computation_weight(w->k, tap->weight);
    sum->value += input * weight;
    sum->scale += fabs(input * weight);
}

static estimate sum_floats(const computation *k, const cell *c)
{
    const call *given = k->inquiry->call;
    bool changes_weights = k->moves_weights || k->filter_rounding.format;
    float_sum sum = {given->input.data, changes_weights ? NULL : given->filter.data};
    trace_taps(&(walk){.k = k, .cell = c, .context = &sum}, c->at[AXIS_CHANNEL], visit_floats);
    return (estimate){.value = sum.value, .scale = sum.scale};
}

static void take_maximum(void *context, exact input, exact weight)
{
    (void)weight;
    tally *t = context;
    sp_nan_rule rule = t->k->op.nan_rule;
    bool wins = input > t->result.value;
    wins |= isnan(input) && (rule == SP_NAN_PROPAGATES || rule == SP_NAN_RESTARTS);
    wins |= isnan(t->result.value) && rule == SP_NAN_RESTARTS;
    wins |= t->taps++ == 0 && rule == SP_NAN_IF_FIRST;
    if (wins)
        t->result.value = input;
}

static void take_last(void *context, exact input, exact weight)
{
    (void)weight;
    tally *t = context;
    t->result.value = input;
}

/* What a dilation or an erosion adds in. */
static sp_dtype extreme_type(const computation *k)
{
    return k->h->overflow.given ? SP_INT64 : k->inquiry->value_type;
}

static void take_extreme(void *context, exact input, exact weight)
{
    tally *t = context;
    sp_dtype type = extreme_type(t->k);
    bool erodes = t->k->op.kind == SP_EROSION;
    sp_scalar sum = exact_to_scalar(type, input), term = exact_to_scalar(type, weight);
    if (sp_dtype_kind(type) == 'f')
        sum.f = erodes ? sum.f - term.f : sum.f + term.f;
    else
        sum.u = erodes ? sum.u - term.u : sum.u + term.u;
    exact value = exact_of(type, sp_narrow(type, sum));
    if (erodes ? value < t->result.value : value > t->result.value)
        t->result.value = value;
}

static bool is_max_pool(const computation *k)
{
    return k->op.kind == SP_MAX_POOL || k->op.kind == SP_ADAPTIVE_MAX_POOL;
}

/* The maximum or minimum of no cells. */
static exact identity(const computation *k)
{
    sp_dtype type = extreme_type(k);
    if (is_max_pool(k) && k->op.unbounded && sp_dtype_kind(type) == 'f')
        return -INFINITY;
    return exact_of(type,
                    k->op.kind == SP_EROSION ? sp_dtype_highest(type) : sp_dtype_lowest(type));
}

estimate window_trace(const computation *k, const cell *c)
{
    tally t = {.k = k};
    if (unpooling_misplaces(k))
        return (estimate){.value = unpooling_at(k, c)};
    if (k->op.kind == SP_MAX_UNPOOL) {
        window_walk(k, c, take_last, &t);
        return t.result;
    }
    if (!k->inquiry->sums) {
        t.result.value = identity(k);
        window_walk(k, c, is_max_pool(k) ? take_maximum : take_extreme, &t);
        return t.result;
    }
    if (k->inquiry->call->pointwise)
        trace_taps(&(walk){k, c, take_product, &t}, 0, visit_both_stages);
    else if (is_float32_convolution(k))
        t.result = sum_floats(k, c);
    else if (computation_averages(k) && computation_is_quantized(k))
        window_walk(k, c, take_quantized_cell, &t);
    else
        window_walk(k, c, take_product, &t);
    t.result.is_traced = true;
    t.result.cells = t.taps;
    if (computation_averages(k) && t.taps > 0) {
        double divisor = (double)(k->op.divisor ? k->op.divisor : t.taps);
        t.result.value /= divisor;
        t.result.scale /= fabs(divisor);
    }
    t.result.nearby = 2 * t.result.scale; /* A guess, since one window knows no others. */
    return t.result;
}
