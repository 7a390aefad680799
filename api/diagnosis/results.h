/* Every window of a computation at once, on the fast kernels. Sums are taken in float64. */
#ifndef API_RESULTS_H
#define API_RESULTS_H

#include "window.h"

bool results_compute(const computation *k, results *out);
void results_release(inquiry *q, results *r);

static inline estimate results_at(const results *r, int64_t offset)
{
    estimate e = {.value = exact_at(&r->values, offset)};
    if (r->scales.data)
        e.scale = __builtin_fabs((double)exact_at(&r->scales, offset));
    if (r->nearby.data)
        e.nearby = (double)exact_at(&r->nearby, offset);
    return e;
}

#endif
