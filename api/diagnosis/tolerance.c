#include "api/diagnosis/tolerance.h"

#include "api/diagnosis/drift.h"
#include "api/diagnosis/nearby.h"

#include <float.h>
#include <math.h>

/* In roundings of the sum's type. The first covers products, divisions and short sums, and also
 * the partial sums of terms that cancel. The second covers the transforms of blocks. */
enum { ROUNDINGS_OF_SCALE = 32, ROUNDINGS_OF_NEARBY = 128 };

enum { MOST_REFUTED_DRIFTS = 16 };

/* A sum that has drifted further than this share of its scale is wrong, however it came about. */
#define MOST_DRIFT 0x1p-4

/* A dilation or an erosion rounds one sum, and may have done so in a wider type. */
static tolerance_rule for_extremes(const inquiry *q)
{
    if (q->whole || q->largest_weight == 0 || sp_dtype_kind(q->value_type) != 'f')
        return (tolerance_rule){.exact_below = INFINITY};
    double unit = unit_of(q->value_type);
    return (tolerance_rule){
        .floor = 2 * unit * q->largest_weight, .of_value = 4 * unit, .exact_below = -1};
}

/* The frameworks sum dense 16-bit convolutions in float32, except that TensorFlow keeps the type
 * in three dimensions. Their other loops keep it too. */
static bool may_sum_in_halves(const computation *k)
{
    return k->op.kind != SP_CONV || k->op.rank == 3 || k->geometry.groups == k->op.channels;
}

/* The result is rounded to `format`, and a few partial sums may be. */
static void allow_short_results(tolerance_rule *t, const computation *k,
                                const number_format *format)
{
    double unit = format->epsilon / 2;
    t->floor += format->least_step;
    t->of_value += 2 * unit;
    t->of_scale += 6 * unit / sqrt(k->taps);
    if (k->norm.p != 0) /* Each power is rounded too. */
        t->of_value += unit;
}

/* The errors of the depthwise sums reach the output through the pointwise weights. A sum's value is
 * at most its scale, and the scales add up to the cell's. */
static void allow_depthwise_stage(tolerance_rule *t, const computation *k, double unit)
{
    const inquiry *q = k->inquiry;
    t->of_scale += (ROUNDINGS_OF_SCALE + 2 * sqrt(call_taps(q->call))) * unit;
    if (q->factors.format == &format_tf32) { /* Each sum is rounded to become a factor. */
        allow_short_results(t, k, &format_tf32);
        t->exact_below = fmin(t->exact_below, 2 / format_tf32.epsilon - 1);
        t->most_drift += format_tf32.epsilon;
    }
    t->floor *= 1 + sqrt((double)k->geometry.out_channels) * q->largest_weight;
}

static tolerance_rule for_sums(const computation *k)
{
    const inquiry *q = k->inquiry;
    /* A sum that was taken in float32 leaves float32 results. */
    bool in_float32 = k->input_rounding.format == &format_float32 && k->h->precision.results;
    bool wide = q->value_type == SP_FLOAT64 && !in_float32;
    /* Our own float64 sum errs as much as the candidate's may. */
    double unit = wide ? 4 * unit_of(SP_FLOAT64) : unit_of(SP_FLOAT32);
    double largest_whole = 1 / unit_of(in_float32 ? SP_FLOAT32 : q->value_type) - 1;
    bool stays_whole = q->whole && !computation_averages(k);
    /* A transform goes through fractions, and leaves some. A direct sum never does. */
    if (q->has_fractions && nearby_is_needed(k))
        stays_whole = false;
    tolerance_rule t = {
        .floor = k->taps * (wide ? DBL_MIN : FLT_MIN), /* Each term may be flushed to zero. */
        .of_value = 2 * sqrt(k->taps) * unit,
        .of_scale = ROUNDINGS_OF_SCALE * unit,
        .of_nearby = nearby_is_needed(k) ? ROUNDINGS_OF_NEARBY * unit : 0,
        .exact_below = stays_whole ? largest_whole : -1,
        .sum_type = wide ? SP_FLOAT64 : SP_FLOAT32,
        .most_drift = fmin(k->taps * unit, MOST_DRIFT),
        .drifts_to_refute = MOST_REFUTED_DRIFTS,
    };
    if (is_short_float(q->value_type)) {
        allow_short_results(&t, k, format_of(q->value_type));
        t.of_bias = unit_of(q->value_type); /* The sum may be rounded before a bias cancels it. */
    }
    if (is_short_float(q->value_type) && may_sum_in_halves(k)) {
        t.sum_type = q->value_type;
        t.most_drift = fmin(k->taps * unit_of(q->value_type), MOST_DRIFT);
    }
    if (q->call->pointwise)
        allow_depthwise_stage(&t, k, unit);
    return t;
}

tolerance_rule tolerance_begin(const computation *k)
{
    const inquiry *q = k->inquiry;
    if (q->has_tolerance)
        return (tolerance_rule){.floor = q->tolerance, .exact_below = -1};
    if (computation_is_quantized(k))
        return (tolerance_rule){.exact_below = INFINITY};
    return q->sums ? for_sums(k) : for_extremes(q);
}

bool tolerance_admit_drift(tolerance_rule *t, const computation *k, const cell *c,
                           const estimate *e, double error)
{
    if (t->drifts_to_refute == 0 || e->scale <= t->exact_below || !isfinite(e->scale))
        return false;
    double needed = t->of_drift + (error - tolerance_of_rounding(t, e)) / e->scale;
    if (!(needed <= t->most_drift))
        return false;
    double seen = drift_of_window(k, c, t->sum_type) / e->scale;
    if (!(needed <= seen)) {
        t->drifts_to_refute--;
        return false;
    }
    t->of_drift = fmin(seen, t->most_drift);
    return true;
}
