#include "api/diagnosis/judge.h"

#include "api/diagnosis/norm.h"
#include "api/diagnosis/quantized.h"

#include <math.h>

judge judge_begin(const computation *k, const evaluation *r)
{
    const hypothesis *h = k->h;
    bool moves = h->channels.output || h->dropped.outputs || h->bounds.fault || h->windows;
    bool is_direct = !moves && !h->accumulator.carries && !h->start.given && !h->overflow.given &&
                     !computation_is_quantized(k);
    bool is_plain = is_direct && !h->clip.given && !h->precision.results;
    sp_dtype type = k->inquiry->value_type;
    return (judge){.k = k,
                   .results = r,
                   .tolerance = tolerance_begin(k),
                   .format = format_of(is_short_float(type) ? type : SP_FLOAT32),
                   .is_direct = is_direct,
                   .is_plain = is_plain};
}

/* ---- From a window to its cell ---- */

static bool is_never_computed(const computation *k, const cell *c)
{
    const hypothesis *h = k->h;
    for (int i = 0; h->bounds.fault == BOUND_SKIPS_OUTPUT && i < k->op.rank; i++)
        if (h->bounds.axes >> i & 1 &&
            c->at[AXIS_SPATIAL + i] == k->written.size[AXIS_SPATIAL + i] - 1)
            return true;
    return h->dropped.outputs && c->at[AXIS_CHANNEL] >= h->dropped.outputs;
}

static void add_term(estimate *e, exact term)
{
    e->value += term;
    e->scale += fabs((double)term);
}

/* Moves to the cell whose sum is carried into this one. False if the sum is reset here. */
static bool step_back(const computation *k, cell *c)
{
    const grid *g = &k->written;
    grid loops = grid_make(&k->op, k->h->accumulator.loops, g->size[AXIS_CHANNEL],
                           g->size + AXIS_SPATIAL, false);
    for (int i = loops.axes - 1; i >= 0; i--) {
        int axis = loops.order[i];
        if (!(k->h->accumulator.carries >> axis & 1))
            continue;
        if (c->at[axis]-- > 0)
            return true;
        c->at[axis] = g->size[axis] - 1;
    }
    return false;
}

static exact extreme_of(const computation *k, exact a, exact b)
{
    return k->op.kind == SP_EROSION ? fminl(a, b) : fmaxl(a, b);
}

/* The candidate's own previous cell is what was carried, so no error builds up along the way. */
static void carry(const computation *k, const cell *c, estimate *e)
{
    cell previous = *c;
    if (!step_back(k, &previous))
        return;
    exact carried = exact_at(&k->inquiry->theirs.values, grid_offset(&k->written, &previous));
    bool raw = k->h->accumulator.raw;
    if (!k->inquiry->sums) {
        e->value = extreme_of(k, e->value, carried);
    } else if (computation_averages(k)) {
        add_term(e, carried * (raw ? window_divisor(k, &previous) : 1) / window_divisor(k, c));
    } else {
        add_term(e, carried);
        add_term(e, raw ? -computation_bias(k, previous.at[AXIS_CHANNEL]) : 0);
    }
}

static estimate estimate_window(const judge *j, const cell *c)
{
    const computation *k = j->k;
    if (j->results && (j->is_plain || !estimate_needs_tracing(k, c)))
        return evaluation_at(j->results, grid_offset(&k->output, c));
    return estimate_by_tracing(k, c);
}

/* The candidate does not show the sums that it carries, so those of the earlier channels are added
 * up anew. */
static exact convolve_quantized(const judge *j, const cell *c, bool is_computed)
{
    const computation *k = j->k;
    const hypothesis *h = k->h;
    int64_t channel = c->at[AXIS_CHANNEL];
    exact sum = is_computed ? estimate_window(j, c).value : 0;
    exact bias = computation_exact_bias(k, channel);
    cell earlier = *c;
    for (int64_t i = 0; h->accumulator.carries && i < channel; i++) {
        earlier.at[AXIS_CHANNEL] = i;
        if (!inquiry_charge_cells(k->inquiry, 1))
            break;
        sum += estimate_window(j, &earlier).value;
        bias += h->accumulator.raw ? 0 : computation_exact_bias(k, i);
    }
    return (exact)quantized_convolve(k, channel, sum, bias).output;
}

static exact estimate_quantized(const judge *j, const cell *c, const cell *source)
{
    const computation *k = j->k;
    const hypothesis *h = k->h;
    bool is_computed = !is_never_computed(k, c);
    if (!is_computed && !h->dropped.keeps_bias)
        return 0;
    if (k->inquiry->call->info->family & CONVS)
        return convolve_quantized(j, source, is_computed);
    estimate e = estimate_window(j, source);
    if (h->accumulator.carries)
        carry(k, c, &e);
    if (h->start.given)
        e.value = extreme_of(k, e.value, h->start.value);
    return (exact)quantized_pool(k, source, &e);
}

/* `source` is the op's cell that the candidate holds at `c`. */
static void estimate_cell(const judge *j, const cell *c, const cell *source, estimate *e)
{
    const computation *k = j->k;
    const hypothesis *h = k->h;
    if (computation_is_quantized(k)) {
        *e = (estimate){.value = estimate_quantized(j, c, source)};
        return;
    }
    if (!j->is_plain && is_never_computed(k, c)) {
        *e = (estimate){0};
        add_term(e, h->dropped.keeps_bias ? computation_bias(k, source->at[AXIS_CHANNEL]) : 0);
        return;
    }
    *e = estimate_window(j, source);
    if (computation_has_bias(k)) {
        double bias = computation_bias(k, source->at[AXIS_CHANNEL]);
        add_term(e, bias);
        e->bias = fabs(bias);
    }
    if (h->accumulator.carries)
        carry(k, c, e);
    if (h->start.given)
        e->value = extreme_of(k, e->value, h->start.value);
    if (k->activation)
        e->value = computation_activate(k, (double)e->value);
}

/* ---- Storing ---- */

static exact clamp(exact value, exact low, exact high)
{
    return value < low ? low : value > high ? high : value;
}

static exact type_bound(sp_dtype dtype, bool highest)
{
    return exact_of(dtype, highest ? sp_dtype_highest(dtype) : sp_dtype_lowest(dtype));
}

exact judge_stored(const computation *k, exact value)
{
    const hypothesis *h = k->h;
    if (h->clip.given)
        value = clamp(value, h->clip.low, h->clip.high);
    if (h->precision.results)
        value = rounding_apply(h->precision.rounding, value);
    if (h->overflow.given && k->inquiry->sums)
        value = rounding_apply((rounding){&format_whole, h->overflow.direction}, value);
    if (h->overflow.how == NARROW_BY_CLAMPING)
        value =
            clamp(value, type_bound(h->overflow.dtype, false), type_bound(h->overflow.dtype, true));
    return value;
}

/* Whether some value within `allowed` of the expected one is stored as the candidate's. */
static bool can_be_stored(const computation *k, const ruling *r, double allowed)
{
    const hypothesis *h = k->h;
    exact got = r->got, value = r->expected.value;
    if (isnan(got) || isnan(value))
        return isnan(got) && isnan(value);
    if (!isfinite(value))
        allowed = 0;
    exact low = judge_stored(k, value - allowed), high = judge_stored(k, value + allowed);
    if (h->overflow.how == NARROW_BY_WRAPPING) {
        exact range =
            type_bound(h->overflow.dtype, true) - type_bound(h->overflow.dtype, false) + 1;
        got += ceill((low - got) / range) * range;
    }
    if (got >= low && got <= high)
        return true;
    /* A number that was written in decimal, or kept wider, stands for the nearest of the type. */
    sp_dtype type = k->inquiry->value_type;
    if (sp_dtype_kind(type) != 'f')
        return false;
    double narrowed = exact_to_scalar(type, got).f;
    return narrowed == exact_to_scalar(type, judge_stored(k, value)).f &&
           isfinite(narrowed) == isfinite(got);
}

/* Sets the error, and whether it is within what the ruling allows. */
static void weigh(const judge *j, ruling *r)
{
    r->error = fabs((double)(r->got - r->expected.value));
    r->agrees = j->is_plain && r->error <= r->allowed && isfinite(r->error);
    if (r->agrees)
        return;
    if (!isfinite(r->allowed))
        r->allowed = j->tolerance.floor;
    bool is_far = judge_is_far(j, r->error, (double)r->got);
    r->agrees = !is_far && can_be_stored(j->k, r, r->allowed);
    if (r->agrees)
        r->error = 0;
    else if (isnan(r->error))
        r->error = INFINITY;
}

static void weigh_root(const judge *j, const estimate *average, ruling *r)
{
    root found = norm_root(j->k, &j->tolerance, average, (double)r->got);
    r->expected = (estimate){.value = found.value, .scale = fabs(found.value)};
    r->allowed = found.allowed;
    weigh(j, r);
}

/* The ruling comes with the average of powers as its expected value. */
static void judge_norm(judge *j, const cell *source, ruling *r)
{
    estimate average = r->expected;
    weigh_root(j, &average, r);
    if (r->agrees)
        return;
    double error = fabs(norm_average(j->k, (double)r->got) - (double)average.value);
    if (tolerance_admit_drift(&j->tolerance, j->k, source, &average, error))
        weigh_root(j, &average, r);
}

void judge_cell(judge *j, const cell *c, ruling *out)
{
    const computation *k = j->k;
    cell moved;
    const cell *source = c;
    if (k->h->channels.output) {
        moved = *c;
        const sp_geometry *last = &last_stage(k->inquiry->call)->geometry;
        moved.at[AXIS_CHANNEL] = channel_mapped(k->h->channels.output, c->at[AXIS_CHANNEL],
                                                last->out_channels, last->groups);
        source = &moved;
    }
    estimate_cell(j, c, source, &out->expected);
    out->got = exact_at(&k->inquiry->theirs.values, grid_offset(&k->written, c));
    if (k->norm.p != 0) {
        judge_norm(j, source, out);
        return;
    }
    out->allowed = tolerance_at(&j->tolerance, &out->expected);
    weigh(j, out);
    if (!out->agrees &&
        tolerance_admit_drift(&j->tolerance, k, source, &out->expected, out->error)) {
        out->allowed = tolerance_at(&j->tolerance, &out->expected);
        out->agrees = true;
    }
}

bool judge_is_near(const judge *j, const ruling *r, double slack)
{
    if (computation_is_quantized(j->k))
        return false;
    /* Four truncations to bfloat16, of the result and of a typical partial sum. */
    const estimate *e = &r->expected;
    double magnitude = fabs((double)e->value) + 2 * e->scale / sqrt(j->k->taps);
    if (!j->k->inquiry->sums)
        magnitude += j->k->inquiry->largest_weight;
    return can_be_stored(j->k, r, r->allowed + 0x1p-5 * magnitude + slack);
}
