/* Every window of a computation at once, on the fast kernels. Sums are taken in float64. */
#ifndef API_DIAGNOSIS_EVALUATION_H
#define API_DIAGNOSIS_EVALUATION_H

#include "api/diagnosis/estimate.h"

#include <math.h>

bool evaluation_compute(const computation *k, evaluation *out);
void evaluation_release(inquiry *q, evaluation *r);

static inline estimate evaluation_at(const evaluation *r, int64_t offset)
{
    estimate e = {.value = exact_at(&r->values, offset)};
    if (r->scales.data)
        e.scale = fabs((double)exact_at(&r->scales, offset));
    if (r->nearby.data)
        e.nearby = (double)exact_at(&r->nearby, offset);
    return e;
}

#endif
