/* Functions of one or two floats. The polynomials are weighted minimax fits. */
#include "core/kernels/math_map_tmpl.h"

#include <float.h>

#define LANE_FUNCTION(name)                                                                        \
    INLINE vec name(vec x, __attribute__((unused)) vec p, __attribute__((unused)) vec q)

/* The coefficients begin with the highest power's. */
INLINE vec polynomial(vec x, const float *coefficients, int count)
{
    vec sum = splat(coefficients[0]);
    UNROLL
    for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* exp(x) is power x (1 + excess), where the power is one of 2. */
typedef struct exponential {
    vec power, excess;
} exponential;

/* x is in -87..89. From about 88.4 on the power is infinite. */
INLINE exponential split_exp(vec x)
{
    static const float curve[] = {0.00138825297F, 0.00836652225F, 0.0416671998F, 0.166665436F,
                                  0.499999982F};
    const float bias = ROUNDER + 127; /* leaves the power's biased exponent in the low bits */
    vec biased = multiply_add(x, splat((float)M_LOG2E), splat(bias)), whole = biased - bias;
    /* ln 2 comes in two parts. The first has few bits, so that its product is exact. */
    vec rest = multiply_add(whole, splat(-0x1.62e4p-1F), x);
    rest = multiply_add(whole, splat(-0x1.7f7d1cp-20F), rest);
    return (exponential){(vec)((vec_bits)biased << 23),
                         multiply_add(rest * rest, polynomial(rest, curve, 5), rest)};
}

/* x is in -87..88. */
INLINE vec exp_minus_one(vec x)
{
    exponential e = split_exp(x);
    return multiply_add(e.power, e.excess, e.power - 1);
}

INLINE vec one_plus_exp(vec x)
{
    exponential e = split_exp(clamp(x, -30, 89));
    return multiply_add(e.power, e.excess + 1, splat(1));
}

/* Near the ends of the range it takes half of x, and squares the result. */
LANE_FUNCTION(exp_of)
{
    vec_bits is_far = (vec_bits)(magnitude(x) > 86);
    exponential e = split_exp(blend(is_far, clamp(x, -170, 170) * 0.5F, x));
    vec result = multiply_add(e.power, e.excess, e.power);
    return result * blend(is_far, result, splat(1));
}

LANE_FUNCTION(sigmoid_of)
{
    return 1 / one_plus_exp(-x);
}

LANE_FUNCTION(swish_of)
{
    return x / one_plus_exp(-x);
}

LANE_FUNCTION(tanh_of)
{
    vec grown = exp_minus_one(minimum(splat(20), 2 * magnitude(x)));
    return with_sign_of(grown / (grown + 2), x);
}

/* The polynomial is ln(1 - erf(a)) / a. Past 4, erf rounds to 1. */
LANE_FUNCTION(erf_of)
{
    static const float curve[] = {6.18635801e-06F, -9.06775634e-05F, 0.000540417663F,
                                  -0.00150865484F, 1.62085039e-05F,  0.0192213038F,
                                  -0.102792974F,   -0.636618163F,    -1.12837919F};
    vec a = minimum(splat(4), magnitude(x));
    return with_sign_of(magnitude(exp_minus_one(a * polynomial(a, curve, 9))), x);
}

LANE_FUNCTION(gelu_of)
{
    return 0.5F * x * (1 + erf_of(x * (float)M_SQRT1_2, p, q));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
LANE_FUNCTION(gelu_tanh_of)
{
    const float slope = (float)(2 * M_2_SQRTPI * M_SQRT1_2);
    return x / one_plus_exp(x * multiply_add(x * x, splat(-0.044715F * slope), splat(-slope)));
}

LANE_FUNCTION(hard_sigmoid_of)
{
    return clamp(x * p + q, 0, 1);
}

LANE_FUNCTION(hard_swish_of)
{
    return x * hard_sigmoid_of(x, splat(1.0F / 6), splat(0.5F));
}

LANE_FUNCTION(leaky_relu_of)
{
    return blend((vec_bits)(x < 0), x * p, x);
}

LANE_FUNCTION(elu_of)
{
    return blend((vec_bits)(x < 0), p * exp_minus_one(clamp(x, -30, 0)), x);
}

/* ln(1 + u) for u in -1/2..1, by the series of 2 atanh(u / (2 + u)). */
INLINE vec log_of_one_plus(vec u)
{
    static const float series[] = {1.0F / 15, 1.0F / 13, 1.0F / 11, 1.0F / 9,
                                   1.0F / 7,  1.0F / 5,  1.0F / 3};
    vec twice = 2 * u / (2 + u), square = 0.25F * twice * twice;
    return multiply_add(twice * square, polynomial(square, series, 7), twice);
}

/* x is 2^whole x m, with m between sqrt(1/2) and sqrt(2). A subnormal x is first made normal. */
LANE_FUNCTION(log_of)
{
    const lane_bits root_of_half = 0x3f3504f3;
    vec_bits is_tiny = (vec_bits)(x < FLT_MIN), bits = (vec_bits)blend(is_tiny, x * 0x1p24F, x);
    vec_ints power = (vec_ints)(bits - root_of_half) >> 23;
    vec m = (vec)(bits - ((vec_bits)power << 23));
    vec whole = __builtin_convertvector(power, vec) - blend(is_tiny, splat(24), splat(0));
    vec result = multiply_add(whole, splat((float)M_LN2), log_of_one_plus(m - 1));
    result = blend((vec_bits)(x < INFINITY), result, x);
    return blend((vec_bits)(x < 0), splat(NAN),
                 blend((vec_bits)(x == 0), splat(-INFINITY), result));
}

LANE_FUNCTION(softplus_of)
{
    return maximum(splat(0), x) + log_of_one_plus(exp_of(-magnitude(x), p, q));
}

LANE_FUNCTION(sqrt_of)
{
#ifdef NATIVE_SQRT
    return NATIVE_SQRT(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
#endif
}

LANE_FUNCTION(rsqrt_of)
{
    return 1 / sqrt_of(x, p, q);
}

LANE_FUNCTION(reciprocal_of)
{
    return 1 / x;
}

/* From 2^23 on a float has no fraction, so a sum with that loses its own. */
LANE_FUNCTION(round_of)
{
    vec size = magnitude(x);
    return with_sign_of(blend((vec_bits)(size < 0x1p23F), size + 0x1p23F - 0x1p23F, size), x);
}

LANE_FUNCTION(floor_of)
{
    vec nearest = round_of(x, p, q);
    return blend((vec_bits)(nearest > x), nearest - 1, nearest);
}

LANE_FUNCTION(ceil_of)
{
    return -floor_of(-x, p, q);
}

LANE_FUNCTION(sign_of)
{
    return blend((vec_bits)(magnitude(x) > 0), with_sign_of(splat(1), x), x);
}

LANE_FUNCTION(abs_of)
{
    return magnitude(x);
}

LANE_FUNCTION(negative_of)
{
    return -x;
}

static void function(sp_function kind, float alpha, float beta, float *to, const float *from,
                     int64_t count)
{
    const void *runs[] = {from};
#define CASE(name, apply)                                                                          \
    case SP_FUNCTION_##name:                                                                       \
        map(apply, 1, to, runs, count, alpha, beta);                                               \
        break
    switch (kind) {
        CASE(SIGMOID, sigmoid_of);
        CASE(TANH, tanh_of);
        CASE(HARD_SIGMOID, hard_sigmoid_of);
        CASE(HARD_SWISH, hard_swish_of);
        CASE(SWISH, swish_of);
        CASE(LEAKY_RELU, leaky_relu_of);
        CASE(ELU, elu_of);
        CASE(GELU, gelu_of);
        CASE(GELU_TANH, gelu_tanh_of);
        CASE(ERF, erf_of);
        CASE(EXP, exp_of);
        CASE(LOG, log_of);
        CASE(SOFTPLUS, softplus_of);
        CASE(SQRT, sqrt_of);
        CASE(RSQRT, rsqrt_of);
        CASE(RECIPROCAL, reciprocal_of);
        CASE(CEIL, ceil_of);
        CASE(FLOOR, floor_of);
        CASE(ROUND, round_of);
        CASE(SIGN, sign_of);
        CASE(ABS, abs_of);
        CASE(NEGATE, negative_of);
    case SP_FUNCTION_COUNT:
        break;
    }
#undef CASE
}

LANE_FUNCTION(quotient_of)
{
    return x / p;
}

LANE_FUNCTION(least_of)
{
    return minimum_or_nan(x, p);
}

LANE_FUNCTION(greatest_of)
{
    return maximum_or_nan(x, p);
}

static bool binary(sp_node_kind kind, float *to, const float *a, const float *b, int64_t count)
{
    const void *runs[] = {a, b};
    if (kind == SP_NODE_DIVIDE)
        map(quotient_of, 2, to, runs, count, 0, 0);
    else if (kind == SP_NODE_PRELU)
        map(leaky_relu_of, 2, to, runs, count, 0, 0);
    else if (kind == SP_NODE_MINIMUM)
        map(least_of, 2, to, runs, count, 0, 0);
    else if (kind == SP_NODE_MAXIMUM)
        map(greatest_of, 2, to, runs, count, 0, 0);
    else
        return false;
    return true;
}

LANE_FUNCTION(damped)
{
    return x * exp_of(-q * log_of(p, p, q), p, q);
}

static void damp(float *to, const float *from, const float *bases, int64_t count, float power)
{
    map(damped, 2, to, (const void *[]){from, bases}, count, 0, power);
}
