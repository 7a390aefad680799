/* How far from the true value a right implementation may be. */
#ifndef API_DIAGNOSIS_TOLERANCE_H
#define API_DIAGNOSIS_TOLERANCE_H

#include "api/diagnosis/estimate.h"

#include <math.h>

/* A cell may be off by floor + the sum of each share times its magnitude. */
typedef struct tolerance_rule {
    double floor;
    double of_value, of_scale, of_nearby, of_bias;
    double exact_below; /* a cell whose scale is at most this must be exact; -1 if none must */

    sp_dtype sum_type;
    double of_drift;      /* a further share of the scale, which windows were seen to need */
    double most_drift;    /* the share that no honest sum can need more than */
    int drifts_to_refute; /* how many more windows may be examined in vain */
} tolerance_rule;

tolerance_rule tolerance_begin(const computation *k);

static inline double tolerance_of(const tolerance_rule *t, double value, double scale,
                                  double nearby, double bias)
{
    return t->floor + t->of_value * fabs(value) + (t->of_scale + t->of_drift) * scale +
           t->of_nearby * nearby + t->of_bias * bias;
}

/* What rounding may do to the cell, were it not known to be exact. */
static inline double tolerance_of_rounding(const tolerance_rule *t, const estimate *e)
{
    double value = fabs((double)e->value);
    double scale = isfinite(e->scale) ? e->scale : value;
    double nearby = isfinite(e->nearby) ? e->nearby : scale;
    return tolerance_of(t, value, scale, nearby, e->bias);
}

static inline double tolerance_at(const tolerance_rule *t, const estimate *e)
{
    return e->scale <= t->exact_below ? 0 : tolerance_of_rounding(t, e);
}

/* For an `error` beyond the tolerance: raises the tolerance if an honest sum of this window may
 * drift that far, and returns whether it did. */
bool tolerance_admit_drift(tolerance_rule *t, const computation *k, const cell *c,
                           const estimate *e, double error);

#endif
