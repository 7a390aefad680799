/* The powers and roots of an Lp pool.
 *
 * A power leaves the range of float32 long before the norm does. So one that overflows becomes
 * +infinity, and one that nearly underflows becomes LEAST_POWER, whatever its sign. A sum that such
 * a power may have spoilt is then infinite or tiny, and take_roots() marks it. float64 has the
 * reference's own range, and needs none of this. */
#include "core/kernels/vector.h"

#include <math.h>

#define LEAST_POWER 0x1p-110F
#define LEAST_TRUSTED_SUM 0x1p-70F

#if LANE_BITS == 32
typedef int32_t vec_int __attribute__((vector_size(VECTOR_BYTES)));

/* An exponent whose `high` part has so few bits that its product with a float32's is exact. */
typedef struct exponent {
    float whole, high, low;
} exponent;

INLINE exponent split_exponent(double p)
{
    p = p < 0x1p-100 ? 0x1p-100 : p > 0x1p100 ? 0x1p100 : p;
    int scale;
    frexp(p, &scale);
    double high = ldexp(floor(ldexp(p, 12 - scale)), scale - 12);
    return (exponent){(float)p, (float)high, (float)(p - high)};
}

INLINE vec polynomial(vec x, const float *coefficients, int count)
{
    vec result = splat(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        result = multiply_add(result, x, splat(coefficients[i]));
    return result;
}

/* x^p = 2^(p x log2(x)) for a normal x above 0, to a few roundings times max(p, 1). */
INLINE vec power_of_normal(vec x, exponent p)
{
    /* 2 / (k ln 2) for odd k, and (ln 2)^k / k!: the series of log2((1 + s) / (1 - s)) and 2^f. */
    static const float logarithm[] = {2.885390082F, 0.9617966939F, 0.5770780164F, 0.4121985831F,
                                      0.3205988980F};
    static const float exponential[] = {1,
                                        0.6931471806F,
                                        0.2402265070F,
                                        0.05550410866F,
                                        0.009618129108F,
                                        0.001333355815F,
                                        0.0001540353039F,
                                        0.00001525273380F};
    const int32_t root_of_half = 0x3f3504f3;
    const vec rounder = splat(0x1.8p23F); /* adding it rounds to a whole number */

    vec_int scale = (vec_int)((vec_bits)x - root_of_half) >> 23;
    vec mantissa = (vec)((vec_bits)x - ((vec_bits)scale << 23)); /* from 0.71 to 1.42 */
    vec s = (mantissa - 1) / (mantissa + 1), e = __builtin_convertvector(scale, vec);
    vec large = e * p.high,
        small = multiply_add(s * polynomial(s * s, logarithm, 5), splat(p.whole), e * p.low);

    vec whole = minimum(maximum(large + small, splat(-250)), splat(250)) + rounder - rounder;
    vec fraction = minimum(maximum(large - whole + small, splat(-1)), splat(1));
    /* Two factors reach the subnormal numbers and infinity, which one cannot. */
    vec_int n = __builtin_convertvector(whole, vec_int), half = n >> 1;
    return polynomial(fraction, exponential, 8) * (vec)((half + 127) << 23) *
           (vec)((n - half + 127) << 23);
}

/* `x` is not negative, and not subnormal. */
INLINE vec power_of_magnitude(vec x, exponent p)
{
    vec_bits is_ordinary = (vec_bits)(x > 0) & (vec_bits)(x < INFINITY);
    return blend(is_ordinary, power_of_normal(x, p), x);
}
#else
typedef double exponent;

INLINE exponent split_exponent(double p)
{
    return p;
}

INLINE vec power_of_magnitude(vec x, exponent p)
{
    for (int64_t i = 0; i < LANES; i++)
        x[i] = pow(x[i], p);
    return x;
}
#endif

typedef enum power_form { FIRST_POWER, SQUARE, CUBE, SQUARE_ROOT, ANY_POWER } power_form;

/* What is the same for all the elements of a call. */
typedef struct power {
    exponent p;
    /* A negative x has the power |x|^p x this: 1, -1 or NaN. -infinity has its own factor. */
    lane negative_factor, infinite_factor;
    lane scale;
} power;

/* As pow() has it. */
INLINE power describe_power(double p, bool keeps_signs, double scale)
{
    lane sign = keeps_signs && fmod(p, 2) == 1 ? -1 : 1;
    return (power){split_exponent(p), keeps_signs && p != floor(p) ? NAN : sign, sign, (lane)scale};
}

INLINE vec square_root(vec x)
{
#ifdef NATIVE_SQRT
    return NATIVE_SQRT(x);
#else
    for (int64_t i = 0; i < LANES; i++)
        x[i] = (lane)sqrt(x[i]);
    return x;
#endif
}

INLINE vec raise_vector(power_form form, const power *how, vec x)
{
    if (form == SQUARE)
        return x * x;
    vec size = magnitude(x);
    vec result = form == FIRST_POWER   ? size
                 : form == CUBE        ? size * size * size
                 : form == SQUARE_ROOT ? square_root(size)
                                       : power_of_magnitude(size, how->p);
    vec factor =
        blend((vec_bits)(x == -INFINITY), splat(how->infinite_factor), splat(how->negative_factor));
    return blend((vec_bits)(x < 0), result * factor, result);
}

INLINE vec guarded_power(power_form form, const power *how, vec x, vec_bits *marks)
{
    (void)marks;
    vec result = raise_vector(form, how, x);
    if (LANE_BITS == 64)
        return result;
    vec_bits is_nonzero = (vec_bits)(x != 0);
    vec_bits overflows = (vec_bits)(result == -INFINITY);
    if (form == ANY_POWER) /* it cannot take a subnormal number */
        overflows |= is_nonzero & (vec_bits)(magnitude(x) < 0x1p-126F);
    result =
        blend(is_nonzero & (vec_bits)(magnitude(result) < LEAST_POWER), splat(LEAST_POWER), result);
    return form == SQUARE ? result : blend(overflows, splat(INFINITY), result);
}

INLINE vec guarded_root(power_form form, const power *how, vec sum, vec_bits *marks)
{
    vec scaled = sum * how->scale, root = raise_vector(form, how, scaled);
    if (LANE_BITS == 64)
        return root;
    vec_bits is_doubtful = (vec_bits)(magnitude(scaled) == INFINITY);
    is_doubtful |= (vec_bits)(sum != 0) & (vec_bits)(magnitude(sum) < LEAST_TRUSTED_SUM);
    *marks |= is_doubtful;
    return blend(is_doubtful, splat(-INFINITY), root);
}

typedef vec power_function(power_form form, const power *how, vec x, vec_bits *marks);

INLINE bool map_with(power_function apply, power_form form, power how, lane *values, int64_t count)
{
    vec_bits marks = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(values + i, apply(form, &how, load(values + i), &marks));
    if (i < count) {
        vec last = splat(0);
        memcpy(&last, values + i, (size_t)(count - i) * sizeof(lane));
        store_some(values + i, apply(form, &how, last, &marks), count - i);
    }
    return any_lane(marks);
}

INLINE bool map_powers(power_function apply, double p, power how, lane *values, int64_t count)
{
    if (p == 1)
        return map_with(apply, FIRST_POWER, how, values, count);
    if (p == 2)
        return map_with(apply, SQUARE, how, values, count);
    if (p == 3)
        return map_with(apply, CUBE, how, values, count);
    if (p == 0.5)
        return map_with(apply, SQUARE_ROOT, how, values, count);
    return map_with(apply, ANY_POWER, how, values, count);
}

static void raise_to_power(void *values, int64_t count, const sp_norm *norm)
{
    map_powers(guarded_power, norm->p, describe_power(norm->p, norm->keeps_signs, 1), values,
               count);
}

static bool take_roots(void *sums, int64_t count, double p, double scale)
{
    return map_powers(guarded_root, 1 / p, describe_power(1 / p, true, scale), sums, count);
}
