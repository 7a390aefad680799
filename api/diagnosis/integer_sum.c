#include "api/diagnosis/integer_sum.h"

enum { WORK_PER_PRODUCT = 40 };

bool integer_sum_is_needed(const computation *k)
{
    return hypothesis_sums_pairs(k->h) || k->inquiry->filter_zeros_vary;
}

/* ---- One window ---- */

typedef struct running_sum {
    bool saturates;
    int64_t input_offset, weight_offset; /* which lead back to the factors of the instruction */
    int64_t run;                         /* products that are paired off together, or 0 for all */
    int64_t count;                       /* products so far in this run */
    int64_t pair, total;
} running_sum;

static running_sum begin_sum(const computation *k, int64_t channel)
{
    const hypothesis *h = k->h;
    running_sum s = {.saturates = hypothesis_sums_pairs(h),
                     .run = h->saturation.within_taps ? k->op.channels / k->geometry.groups : 0};
    if (h->saturation.fault == SATURATION_OF_UNSIGNED_PAIRS) {
        s.input_offset = (int64_t)k->input_zero - sp_dtype_lowest(k->op.dtype).i;
        s.weight_offset = (int64_t)computation_filter_zero(k, channel);
    }
    return s;
}

/* The rest of the sum is exact, so only what saturation takes away matters. */
static inline void close_pair(running_sum *s)
{
    int64_t at_most = s->pair < INT16_MAX ? s->pair : INT16_MAX;
    s->total += (at_most > INT16_MIN ? at_most : INT16_MIN) - s->pair;
    s->pair = 0;
}

/* The factors come less their zero points. */
static inline void add_product(running_sum *s, int64_t input, int64_t weight)
{
    s->total += input * weight;
    if (!s->saturates)
        return;
    s->pair += (input + s->input_offset) * (weight + s->weight_offset);
    s->count++;
    if (s->count % 2 == 0 || s->count == s->run)
        close_pair(s);
    if (s->count == s->run)
        s->count = 0;
}

static void take_product(void *context, exact input, exact weight)
{
    add_product(context, (int64_t)input, (int64_t)weight);
}

exact integer_sum_trace(const computation *k, const cell *c)
{
    running_sum s = begin_sum(k, c->at[AXIS_CHANNEL]);
    window_walk(k, c, take_product, &s);
    close_pair(&s);
    return (exact)s.total;
}

/* ---- All windows ---- */

/* The output channels of a group read the same input cells, so they share one list of taps. */
typedef struct shared_window {
    const computation *k;
    const int32_t *filter; /* as computation_weight() reads it */
    int64_t *inputs;       /* the value at each tap */
    int64_t *weights;      /* the offset of each tap's weight */
    int64_t taps;
} shared_window;

static void list_tap(void *context, const sp_tap *tap)
{
    shared_window *w = context;
    if (tap->input == SP_IGNORED_CELL)
        return;
    bool is_constant = tap->input == SP_CONSTANT_CELL;
    w->inputs[w->taps] =
        (int64_t)(is_constant ? computation_fill(w->k) : computation_input(w->k, tap->input));
    w->weights[w->taps++] = tap->weight;
}

/* Returns the offset of the first weight, or 0 if the window has no taps. */
static int64_t list_taps(shared_window *w, const cell *c)
{
    w->taps = 0;
    window_visit(w->k, c, list_tap, w);
    return w->taps > 0 ? w->weights[0] : 0;
}

/* The channel's weights lie `distance` elements after those that are listed. */
static double sum_channel(const shared_window *w, int64_t channel, int64_t distance)
{
    const computation *k = w->k;
    inquiry *q = k->inquiry;
    running_sum s = begin_sum(k, channel);
    int64_t zero = q->filter_zeros_vary ? (int64_t)computation_filter_zero(k, channel) : 0;
    for (int64_t i = 0; i < w->taps;) {
        int64_t end = w->taps - i < TICKS_PER_CHECK ? w->taps : i + TICKS_PER_CHECK;
        if (!inquiry_charge_work(q, (double)(end - i) * WORK_PER_PRODUCT))
            break;
        for (; i < end; i++)
            add_product(&s, w->inputs[i], w->filter[w->weights[i] + distance] - zero);
    }
    close_pair(&s);
    return (double)s.total;
}

/* `first` is in the first of the group's `channels`. */
static void sum_group(shared_window *w, cell first, int64_t channels, double *sums)
{
    const computation *k = w->k;
    cell c = first;
    c.at[AXIS_CHANNEL]++;
    int64_t second_weight = channels > 1 ? list_taps(w, &c) : 0;
    int64_t step = second_weight - list_taps(w, &first);
    for (int64_t i = 0; i < channels && inquiry_charge_cells(k->inquiry, 1); i++) {
        c.at[AXIS_CHANNEL] = first.at[AXIS_CHANNEL] + i;
        sums[grid_offset(&k->output, &c)] = sum_channel(w, c.at[AXIS_CHANNEL], i * step);
    }
}

void integer_sum_all(const computation *k, tensor *sums_out)
{
    inquiry *q = k->inquiry;
    tensor filter, inputs, weights;
    double *sums = inquiry_allocate(q, sums_out, SP_FLOAT64, k->output.count);
    int32_t *read = inquiry_allocate(q, &filter, SP_INT32, k->geometry.filter_count);
    for (int64_t i = 0; inquiry_step(q, i, filter.count); i++)
        read[i] = (int32_t)computation_weight(k, i);
    shared_window w = {.k = k, .filter = read};
    w.inputs = inquiry_allocate(q, &inputs, SP_INT64, (int64_t)k->taps);
    w.weights = inquiry_allocate(q, &weights, SP_INT64, (int64_t)k->taps);

    int64_t channels = k->geometry.out_channels / k->geometry.groups;
    cell c = {0};
    for (int64_t i = 0; inquiry_step(q, i, k->output.count); i++, grid_advance(&k->output, &c))
        if (c.at[AXIS_CHANNEL] % channels == 0)
            sum_group(&w, c, channels, sums);
    inquiry_release(q, &weights);
    inquiry_release(q, &inputs);
    inquiry_release(q, &filter);
}
