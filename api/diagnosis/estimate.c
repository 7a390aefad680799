#include "api/diagnosis/estimate.h"

#include "api/diagnosis/bounds.h"
#include "api/diagnosis/integer_sum.h"
#include "api/diagnosis/unpooling.h"

#include <math.h>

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
    const computation *k;
    const float *input, *weights; /* `weights` is NULL if the computation changes them */
    double value, scale;
} float_sum;

static void visit_floats(void *context, const sp_tap *tap)
{
    float_sum *sum = context;
    if (tap->input == SP_IGNORED_CELL)
        return;
    double input =
        tap->input == SP_CONSTANT_CELL ? sum->k->op.fill_value.f : sum->input[tap->input];
    double weight =
        sum->weights ? sum->weights[tap->weight] : (double)computation_weight(sum->k, tap->weight);
    sum->value += input * weight;
    sum->scale += fabs(input * weight);
}

static estimate sum_floats(const computation *k, const cell *c)
{
    const call *given = k->inquiry->call;
    bool changes_weights = k->moves_weights || k->filter_rounding.format;
    float_sum sum = {k, given->input.data, changes_weights ? NULL : given->filter.data};
    window_visit(k, c, visit_floats, &sum);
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

bool estimate_needs_tracing(const computation *k, const cell *c)
{
    if (k->h->windows == WINDOWS_END_AT_FLOOR)
        return true;
    return k->op.quantization.rounding == SP_ROUND_DEQUANTIZED || bounds_change_window(k, c);
}

estimate estimate_by_tracing(const computation *k, const cell *c)
{
    tally t = {.k = k};
    if (unpooling_misplaces(k))
        return (estimate){.value = unpooling_at(k, c)};
    if (hypothesis_sums_pairs(k->h))
        return (estimate){.value = integer_sum_trace(k, c)};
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
        window_walk_both_stages(k, c, take_product, &t);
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
