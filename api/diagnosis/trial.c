#include "trial.h"

#include <math.h>

enum { WORK_PER_RESOLVE = 10000, WORK_PER_CELL = 600 };

trial trial_begin(const call *c, const candidate *theirs, const comparison *found)
{
    trial t = {.call = c,
               .theirs = theirs,
               .input = {c->input, c->input},
               .filter = {c->filter, c->filter}};
    int64_t last = theirs->values.count - 1;
    for (int i = 0; i < MOST_PROBES; i++) /* multiples of the golden ratio spread evenly */
        t.probes[i] = (int64_t)(fmod(i * 0.6180339887, 1) * (double)last);
    t.probes[1] = last;
    t.probes[2] = 0;
    t.probes[0] = found->first < 0 ? last / 2 : found->first_theirs;
    return t;
}

bool trial_afford(trial *t, double work)
{
    t->failed = t->failed || !exchange_afford(t->call->x, work) || !exchange_continue(t->call->x);
    return !t->failed;
}

/* ---- Operands ---- */

static bool allocate_like(trial *t, tensor *buffer, const tensor *model)
{
    if (buffer->data && buffer->dtype == model->dtype)
        return true;
    arena_free(t->call->x->arena, (void *)buffer->data);
    *buffer = *model;
    t->failed = !tensor_allocate(t->call->x, buffer);
    return !t->failed;
}

static bool rearrange(trial *t, const tensor *filter, const filter_reading *reading)
{
    const sp_op *op = &t->call->op;
    bool is_current = t->rearranged.data && t->rearranged.dtype == filter->dtype &&
                      memcmp(reading, &t->reading, sizeof *reading) == 0;
    if (is_current || !trial_afford(t, (double)filter->count * WORK_PER_CELL) ||
        !allocate_like(t, &t->rearranged, filter))
        return is_current;
    int64_t steps[TENSOR_MAX_RANK] = {0}, step = 1, size = (int64_t)sp_dtype_size(filter->dtype);
    for (int i = filter->rank - 1; i >= 0; step *= filter->shape[reading->order[i--]])
        steps[reading->order[i]] = step;
    const char *first = filter->data;
    for (int i = 0; i < op->rank; i++) {
        int axis = i + (op->filter_layout == SP_TAPS_LAST ? filter->rank - op->rank : 0);
        if (reading->flipped >> i & 1) {
            first += (filter->shape[axis] - 1) * steps[axis] * size;
            steps[axis] = -steps[axis];
        }
    }
    sp_gather(filter->dtype, (void *)t->rearranged.data, first, filter->rank, filter->shape, steps);
    t->reading = *reading;
    return true;
}

typedef struct run {
    const hypothesis *h;
    sp_op op;
    sp_geometry geometry;
    const void *input, *filter;
} run;

static bool find_operands(trial *t, run *r)
{
    const call *c = t->call;
    bool wide = r->h->causes >> CAUSE_OVERFLOW & 1 && sp_dtype_kind(r->op.dtype) != 'f';
    if (wide) {
        r->op.dtype = SP_INT64;
        t->failed = !tensor_load(c->x, &t->input[1], SP_INT64) ||
                    !tensor_load(c->x, &t->filter[1], SP_INT64);
    }
    bool rearranges = r->h->causes & (1U << CAUSE_KERNEL_FLIPPED | 1U << CAUSE_FILTER_LAYOUT);
    if (t->failed || (rearranges && !rearrange(t, &t->filter[wide], &r->h->filter)))
        return false;
    r->input = t->input[wide].data;
    r->filter = rearranges ? t->rearranged.data : t->filter[wide].data;
    return true;
}

/* ---- Cells ---- */

/* The output's cell that the candidate would hold at `index`. */
static int64_t cell_at(const run *r, int64_t index)
{
    if (r->h->written == r->op.layout)
        return index;
    int64_t image = r->geometry.output_count / r->op.batch, channels = r->geometry.out_channels;
    int64_t columns = r->h->written == SP_CHANNELS_LAST ? channels : image / channels,
            within = index % image;
    return index - within + within % columns * (image / columns) + within / columns;
}

static bool agrees(const trial *t, const hypothesis *h, int64_t index, exact value)
{
    if (h->narrowing != NARROW_NEVER) {
        exact lowest = exact_of(h->narrow_type, sp_dtype_lowest(h->narrow_type));
        exact highest = exact_of(h->narrow_type, sp_dtype_highest(h->narrow_type));
        exact range = highest - lowest + 1;
        value = h->narrowing == NARROW_BY_CLAMPING
                    ? fminl(fmaxl(value, lowest), highest)
                    : value - floorl((value - lowest) / range) * range;
    }
    return candidate_agrees(t->theirs, index, value);
}

/* Puts `index` first, in place of the probe at `from`. */
static bool expose(trial *t, int from, int64_t index)
{
    memmove(t->probes + 1, t->probes, (size_t)from * sizeof *t->probes);
    t->probes[0] = index;
    return false;
}

static bool passes_probes(trial *t, const run *r)
{
    for (int i = 0; i < MOST_PROBES; i++) {
        sp_trace trace = {0};
        if (!trial_afford(t, WORK_PER_RESOLVE + call_taps(t->call) * SP_WORK_PER_TRACED_TAP) ||
            !sp_trace_cell(&r->op, r->input, r->filter, t->call->bias.data,
                           cell_at(r, t->probes[i]), &trace, NULL))
            return false;
        if (!agrees(t, r->h, t->probes[i], exact_of(r->op.dtype, trace.value)))
            return expose(t, i, t->probes[i]);
    }
    return true;
}

static bool passes_in_full(trial *t, const run *r)
{
    exchange *x = t->call->x;
    tensor model = {.name = "output", .dtype = r->op.dtype, .count = r->geometry.output_count};
    if (!allocate_like(t, &t->output, &model))
        return false;
    sp_plan *plan = call_make_plan(x, &r->op, &r->geometry, r->filter, t->call->bias.data, NULL);
    sp_run_options options = call_run_options(x);
    t->failed = !plan || !exchange_afford(x, (double)model.count * WORK_PER_CELL) ||
                !sp_plan_run(plan, r->input, (void *)t->output.data, NULL, &options, &x->error);
    sp_plan_destroy(plan);
    for (int64_t i = 0; i < model.count && !t->failed; i++)
        if (!agrees(t, r->h, i, exact_at(&t->output, cell_at(r, i))))
            return expose(t, MOST_PROBES - 1, i);
    return !t->failed;
}

bool trial_passes(trial *t, const hypothesis *h)
{
    run r = {.h = h, .op = h->op};
    if (!t->theirs->readable[h->shaped] || !trial_afford(t, WORK_PER_RESOLVE) ||
        !sp_resolve(&h->op, &r.geometry, NULL))
        return false;
    for (int i = 0; i < r.op.rank; i++)
        if (r.geometry.axes[i].output != t->theirs->sizes[h->shaped][i])
            return false;
    int64_t most_elements = t->call->x->config->max_tensor / (int64_t)sp_dtype_size(r.op.dtype);
    return r.geometry.padded_count <= most_elements && find_operands(t, &r) &&
           passes_probes(t, &r) && passes_in_full(t, &r);
}
