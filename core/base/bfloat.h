/* bfloat16 and TF32, which are float32 with fewer bits of mantissa. */
#ifndef SP_BFLOAT_H
#define SP_BFLOAT_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* How many low bits of a float32 each format lacks. */
enum { SP_BFLOAT_DROPS = 16, SP_TF32_DROPS = 13 };

static inline uint32_t sp_bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float sp_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Shifts the low bits out of a float32, rounding to nearest even. A NaN stays one. */
static inline uint32_t sp_drop_bits(uint32_t bits, int dropped)
{
    const int32_t infinity = 0x7f800000;
    const uint32_t quiet = 0x400000;
    uint32_t rounded = bits + ((1U << (dropped - 1)) - 1) + ((bits >> dropped) & 1);
    return ((int32_t)(bits & INT32_MAX) > infinity ? bits | quiet : rounded) >> dropped;
}

/* The bits of a float32 that rounds to any shorter format as `value` itself does: it is cut toward
 * zero, and its last bit is set if that lost anything. */
static inline uint32_t sp_round_to_odd(double value)
{
    float nearest = (float)value;
    uint32_t bits = sp_bits_of_float(nearest);
    if (nearest == value || !isfinite(nearest))
        return bits;
    return (bits - (fabsf(nearest) > fabs(value))) | 1;
}

static inline float sp_bfloat_to_float(uint16_t bfloat)
{
    return sp_float_of_bits((uint32_t)bfloat << SP_BFLOAT_DROPS);
}

static inline uint16_t sp_bfloat_from_double(double value)
{
    return (uint16_t)sp_drop_bits(sp_round_to_odd(value), SP_BFLOAT_DROPS);
}

static inline float sp_round_to_tf32(double value)
{
    return sp_float_of_bits(sp_drop_bits(sp_round_to_odd(value), SP_TF32_DROPS) << SP_TF32_DROPS);
}

#endif
