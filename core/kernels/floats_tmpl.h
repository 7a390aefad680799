/* Whole arrays of floats: conversion to and from shorter formats, totals, and statistics of a
 * filter. */
#include "core/base/bfloat.h"
#include "core/base/half.h"
#include "core/kernels/vector.h"

static void from_half(void *to, const uint16_t *from, int64_t count)
{
    int64_t i = 0;
#ifdef NATIVE_FROM_HALF
    for (; i + LANES <= count; i += LANES)
        store((lane *)to + i, NATIVE_FROM_HALF(from + i));
#endif
    for (; i < count; i++)
        ((lane *)to)[i] = sp_half_to_float(from[i]);
}

static void to_half(uint16_t *to, const void *from, int64_t count)
{
    int64_t i = 0;
#ifdef NATIVE_TO_HALF
    for (; i + LANES <= count; i += LANES)
        NATIVE_TO_HALF(to + i, load((const lane *)from + i));
#endif
    for (; i < count; i++)
        to[i] = sp_half_from_double(((const lane *)from)[i]);
}

/* The compiler vectorises these loops for float32. */
INLINE uint32_t bits_to_round(lane value)
{
    return LANE_BITS == 32 ? sp_bits_of_float((float)value) : sp_round_to_odd(value);
}

static void from_bfloat(void *restrict to, const uint16_t *restrict from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ((lane *)to)[i] = sp_bfloat_to_float(from[i]);
}

static void to_bfloat(uint16_t *restrict to, const void *restrict from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (uint16_t)sp_drop_bits(bits_to_round(((const lane *)from)[i]), SP_BFLOAT_DROPS);
}

static void scale_values(void *values, int64_t count, double factor)
{
    for (int64_t i = 0; i < count; i++)
        ((lane *)values)[i] *= (lane)factor;
}

static void round_to_tf32(void *to, const void *from, int64_t count)
{
    if (to != from)
        memcpy(to, from, (size_t)count * sizeof(lane));
    lane *values = to;
    for (int64_t i = 0; i < count; i++)
        values[i] = sp_float_of_bits(sp_drop_bits(bits_to_round(values[i]), SP_TF32_DROPS)
                                     << SP_TF32_DROPS);
}

static void add_to_totals(double *restrict totals, const void *restrict from, int64_t count,
                          bool first)
{
    const lane *values = from;
    if (first) {
        for (int64_t i = 0; i < count; i++)
            totals[i] = values[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            totals[i] += values[i];
    }
}

static void round_totals(void *restrict to, const double *restrict totals, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ((lane *)to)[i] = (lane)totals[i];
}

static sp_filter_stats measure_filter(const void *values, int64_t count)
{
    /* This number's last place is 1/256, so adding it rounds a smaller one to a multiple of that.
     */
    const vec rounder = splat(LANE_BITS == 32 ? 0x1p15 : 0x1p44);
    vec largest = splat(0), smallest = splat(INFINITY);
    vec_bits nan = {0}, has_more_bits = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        vec value = splat(0);
        if (i + LANES <= count)
            value = load((const lane *)values + i);
        else
            memcpy(&value, (const lane *)values + i, (size_t)(count - i) * sizeof(lane));
        value = magnitude(value);
        largest = maximum(value, largest);
        /* A lane of all ones is a NaN, which minimum() skips. */
        smallest = minimum((vec)((vec_bits)value | (vec_bits)(value == 0)), smallest);
        nan |= is_nan(value);
        value = minimum(value, rounder);
        has_more_bits |= (vec_bits)(value + rounder - rounder != value);
    }
    sp_filter_stats found = {.smallest = INFINITY, .has_few_bits = true};
    for (int64_t i = 0; i < LANES; i++) {
        if (nan[i] || largest[i] > found.largest)
            found.largest = nan[i] ? INFINITY : largest[i];
        if (smallest[i] < found.smallest)
            found.smallest = smallest[i];
        found.has_few_bits &= !has_more_bits[i];
    }
    return found;
}
