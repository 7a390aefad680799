/* Rounding errors mostly cancel, but those of equal terms all lean one way. The bound that covers
 * this for any data would hide real faults in long sums. So the plain loops that people write are
 * run on the window itself, to see what they do to this data. Blocked and vector sums are shorter
 * runs of the same terms, and drift less. */
#include "api/diagnosis/drift.h"

#include <math.h>

typedef struct running_sum {
    double sum;
    double error, largest_error;
    double squares; /* of each term, and of the sum after it */
} running_sum;

typedef struct drift {
    sp_dtype type;
    running_sum by_taps;
    running_sum other; /* a convolution's channel by channel, or an average that divides first */
    double divisor;    /* 0 for a convolution */
    double *terms;     /* a convolution's, with the channels innermost */
    int64_t count;
} drift;

static void add_rounded(running_sum *s, sp_dtype type, double term)
{
    double sum = sp_narrow(type, (sp_scalar){.f = s->sum + term}).f;
    s->error += (sum - s->sum) - term;
    s->largest_error = fmax(s->largest_error, fabs(s->error));
    s->squares += sum * sum + term * term;
    s->sum = sum;
}

static void take_term(void *context, exact input, exact weight)
{
    drift *d = context;
    double term = (double)(input * weight);
    add_rounded(&d->by_taps, d->type, exact_to_scalar(d->type, term).f);
    if (d->terms)
        d->terms[d->count++] = term;
    else
        add_rounded(&d->other, d->type, term / d->divisor);
}

/* Twice the drift that was seen, and seven standard deviations of the errors that are random. */
static double drift_of(const running_sum *s, sp_dtype type)
{
    return 2 * s->largest_error + 3 * unit_of(type) * sqrt(s->squares);
}

static void take_depthwise_term(void *context, exact input, exact weight)
{
    drift *d = context;
    add_rounded(&d->by_taps, d->type, exact_to_scalar(d->type, input * weight).f);
}

/* What each depthwise sum errs by, with its rounding between the stages, counts by its pointwise
 * weight. The pointwise sum is dense, and so is never kept in a short type. */
static double separable_drift(const computation *k, const cell *c, sp_dtype type)
{
    inquiry *q = k->inquiry;
    sp_dtype wide = is_short_float(type) ? SP_FLOAT32 : type;
    double unit = q->factors.format ? q->factors.format->epsilon / 2 : unit_of(type);
    double error = 0, squares = 0;
    running_sum pointwise = {0};
    cell middle = *c;
    for (int64_t i = 0; i < k->geometry.out_channels && !q->failed; i++) {
        drift d = {.type = type};
        middle.at[AXIS_CHANNEL] = i;
        window_walk(k, &middle, take_depthwise_term, &d);
        double weight = (double)computation_pointwise(k, i, c->at[AXIS_CHANNEL]);
        double kept = (double)rounding_apply(q->factors, d.by_taps.sum);
        error += weight * (d.by_taps.error + kept - d.by_taps.sum);
        squares += pow(weight * unit_of(type), 2) * d.by_taps.squares;
        squares += pow(weight * unit * kept, 2);
        add_rounded(&pointwise, wide, weight * kept);
    }
    return 2 * fabs(error) + 3 * sqrt(squares) + drift_of(&pointwise, wide);
}

double drift_of_window(const computation *k, const cell *c, sp_dtype type)
{
    inquiry *q = k->inquiry;
    drift d = {.type = type};
    if (q->call->pointwise)
        return separable_drift(k, c, type);
    if (computation_averages(k)) {
        d.divisor = window_divisor(k, c);
        window_walk(k, c, take_term, &d);
        return fmax(drift_of(&d.by_taps, type) / fabs(d.divisor), drift_of(&d.other, type));
    }
    tensor terms;
    d.terms = inquiry_allocate(q, &terms, SP_FLOAT64, (int64_t)k->taps);
    if (!d.terms)
        return 0;
    d.other.sum = computation_bias(k, c->at[AXIS_CHANNEL]);
    window_walk(k, c, take_term, &d);
    int64_t channels = k->op.channels / k->geometry.groups, taps = d.count / channels;
    for (int64_t i = 0; inquiry_step(q, i, d.count); i++)
        add_rounded(&d.other, type, d.terms[i % taps * channels + i / taps]);
    inquiry_release(q, &terms);
    return fmax(drift_of(&d.by_taps, type), drift_of(&d.other, type));
}
