#include "api/diagnosis/norm.h"

static double root_of(const norm_rule *n, double average)
{
    return pow(n->factor * average, n->exponent);
}

double norm_average(const computation *k, double value)
{
    return pow(value, 1 / k->norm.exponent) / k->norm.factor;
}

/* The relative error of the root itself. Unless p is a power of two, p and 1 / p may be rounded to
 * the call's type, and each then moves the result in proportion to its logarithm. */
static double error_of_root(const computation *k, double value)
{
    int exponent;
    bool has_exact_powers = frexp(k->norm.p, &exponent) == 0.5;
    double roundings = has_exact_powers || value == 0 ? 2 : 2 + 2 * fabs(log(fabs(value)));
    return roundings * unit_of(k->inquiry->value_type);
}

root norm_root(const computation *k, const tolerance_rule *t, const estimate *average, double got)
{
    const norm_rule *n = &k->norm;
    const inquiry *q = k->inquiry;
    const number_format *format = format_of(q->value_type);
    double middle = (double)average->value, value = root_of(n, middle);
    /* The frameworks keep the powers and their sum in the call's type, which they may overflow. */
    bool overflows = isfinite(average->scale) && n->factor * average->scale > format->largest;
    if (overflows && !isfinite(got))
        return (root){got, 0};
    if (q->has_tolerance)
        return (root){value, q->tolerance};

    double slack = tolerance_at(t, average);
    double low = root_of(n, middle - slack), high = root_of(n, middle + slack);
    if (!isfinite(high))
        return (root){value, 0};
    if (isnan(low)) { /* Terms of both signs may leave the sum on either side of 0. */
        if (isnan(got) && average->scale > middle)
            return (root){got, 0};
        low = 0;
        value = isnan(value) ? 0 : value;
    }
    double spread = fmax(fabs(high - value), fabs(value - low));
    return (root){value, spread + error_of_root(k, value) * fabs(value) + format->least_step};
}
