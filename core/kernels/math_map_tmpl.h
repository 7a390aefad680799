/* Applies a function of vectors to whole runs. */
#ifndef SP_MATH_MAP_H
#define SP_MATH_MAP_H

#include "core/kernels/math.h"
#include "core/kernels/vector.h"

#include <math.h>

typedef int32_t vec_ints __attribute__((vector_size(VECTOR_BYTES)));

/* x is a vector of the first run. p and q are vectors of further runs, or constants. */
typedef vec lane_function(vec x, vec p, vec q);

/* Reads `runs` runs. `alpha` and `beta` stand in for the second and the third. */
INLINE void map(lane_function apply, int runs, float *to, const void *const *from, int64_t count,
                float alpha, float beta)
{
    const float *x = from[0], *p = runs > 1 ? from[1] : NULL, *q = runs > 2 ? from[2] : NULL;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, apply(load(x + i), runs > 1 ? load(p + i) : splat(alpha),
                            runs > 2 ? load(q + i) : splat(beta)));
    if (i == count)
        return;
    int64_t left = count - i;
    store_some(to + i,
               apply(load_first(x + i, left, splat(1)),
                     runs > 1 ? load_first(p + i, left, splat(1)) : splat(alpha),
                     runs > 2 ? load_first(q + i, left, splat(1)) : splat(beta)),
               left);
}

/* NaN stays. */
INLINE vec clamp(vec x, float low, float high)
{
    return minimum(splat(high), maximum(splat(low), x));
}

INLINE vec with_sign_of(vec positive, vec x)
{
    return (vec)((vec_bits)positive | ((vec_bits)x & 0x80000000U));
}

INLINE vec maximum_or_nan(vec a, vec b)
{
    return blend(is_nan(a), a, maximum(a, b));
}

INLINE vec minimum_or_nan(vec a, vec b)
{
    return blend(is_nan(a), a, minimum(a, b));
}

/* A float below 2^22 in magnitude that is added to this loses its fraction, with ties to even. */
#define ROUNDER 0x1.8p23F

#endif
