#include "core/graph/nodes/fixed_point.h"

#include "core/base/arith.h"

#include <math.h>

/* a x b / 2^bits, with ties up. */
static int64_t multiply(int64_t a, int64_t b, int bits)
{
    return (a * b + ((int64_t)1 << (bits - 1))) >> bits;
}

/* x / 2^bits, with ties away from 0. */
static int64_t shift_right(int64_t x, int bits)
{
    int64_t half = ((int64_t)1 << bits) / 2;
    return x < 0 ? -((half - x) >> bits) : (half + x) >> bits;
}

/* x times 2^bits, which saturates at -most - 1 and `most`. */
static int64_t shift_left(int64_t x, int bits, int64_t most)
{
    return sp_min(sp_max(x * ((int64_t)1 << bits), -most - 1), most);
}

int64_t sp_fixed_scale(int64_t x, sp_multiplier m)
{
    if (m.shift < SP_LEAST_SHIFT)
        return 0;
    int left = (int)sp_max(m.shift, 0);
    int32_t wrapped = (int32_t)((uint32_t)x << left);
    return shift_right(multiply(wrapped, m.multiplier, 31), left - m.shift);
}

/* ---- Hard swish, in 16 bits ---- */

static sp_multiplier short_multiplier(float real)
{
    sp_multiplier m = sp_split_multiplier(real);
    m.multiplier = (int32_t)sp_min(multiply(m.multiplier, 1, 16), INT16_MAX);
    return m;
}

int64_t sp_fixed_hard_swish(int32_t x, float input_scale, float output_scale)
{
    int64_t fine = (int64_t)x * 128;
    float fine_scale = input_scale / 128;
    sp_multiplier to_output = short_multiplier(fine_scale / output_scale);
    sp_multiplier to_gate = short_multiplier(fine_scale / (3.0F / 32768));

    /* The gate maps -3..3 to the whole of int16. Its last doubling comes after the product, so that
     * it saturates even if the shifts before did. */
    int64_t gate = shift_left(fine, (int)sp_max(to_gate.shift - 1, 0), INT16_MAX);
    gate = multiply(gate, to_gate.multiplier, 15);
    gate = to_gate.shift > 0 ? shift_left(gate, 1, INT16_MAX)
                             : shift_right(gate, (int)sp_max(-to_gate.shift, 0));
    gate = (gate + 32768) >> 1;

    int64_t gated = gate * multiply(fine, to_output.multiplier, 15) / 32768;
    return to_output.shift > 0 ? shift_left(gated, to_output.shift, INT16_MAX)
                               : shift_right(gated, (int)sp_max(-to_output.shift, 0));
}

/* ---- Softmax, in 32 bits ---- */

enum { DISTANCE_BITS = 26, SUM_BITS = 19 }; /* after the point */

static int64_t fraction(double real, int bits)
{
    return llround(ldexp(real, bits));
}

/* exp(x) for x in -1/4..0, from five terms of its series at -1/8. Both have 31 fraction bits. */
static int64_t exp_near_zero(int64_t x)
{
    int64_t d = x + (1 << 28), square = multiply(d, d, 31);
    int64_t upper = shift_right(multiply(square, square, 31), 2) + multiply(square, d, 31);
    int64_t curve = shift_right(multiply(upper, fraction(1.0 / 3, 31), 31) + square, 1);
    int64_t centre = fraction(exp(-0.125), 31);
    return centre + multiply(centre, d + curve, 31);
}

/* Each bit of the whole quarters in x brings a factor of its own. */
static int64_t exp_of_negative(int64_t x)
{
    const int64_t quarter = 1 << (DISTANCE_BITS - 2);
    if (x == 0)
        return INT32_MAX;
    int64_t rest = sp_mod(x, quarter) - quarter, quarters = (rest - x) / quarter;
    int64_t result = exp_near_zero(rest * (1 << (31 - DISTANCE_BITS)));
    for (int bit = 0; quarters >> bit != 0; bit++)
        if (quarters >> bit & 1)
            result = multiply(result, fraction(exp(-ldexp(0.25, bit)), 31), 31);
    return result;
}

void sp_fill_exp_table(double factor, sp_exp_table *table)
{
    sp_multiplier m = sp_split_multiplier(ldexp(factor, DISTANCE_BITS));
    double farthest = floor(ldexp(31, DISTANCE_BITS - m.shift)); /* that does not overflow */
    for (int i = 0; i < 256; i++)
        table->entries[i] = i > farthest ? 0 : (int32_t)exp_of_negative(sp_fixed_scale(-i, m));
}

int64_t sp_softmax_term(int32_t entry)
{
    return shift_right(entry, 31 - SUM_BITS);
}

/* Three steps of Newton's method, with 29 fraction bits, invert the sum's leading bits. */
sp_multiplier sp_softmax_multiplier(int64_t sum)
{
    int top = 63 - __builtin_clzll((uint64_t)sum);
    int64_t half = top <= 30 ? sum << (30 - top) : sum >> (top - 30); /* in 1/2..1 */
    int64_t inverse = fraction(48.0 / 17, 29) + multiply(half, fraction(-32.0 / 17, 29), 31);
    for (int i = 0; i < 3; i++) {
        int64_t miss = (1 << 29) - multiply(half, inverse, 31);
        inverse += shift_left(multiply(inverse, miss, 31), 2, INT32_MAX);
    }
    /* Past the least shift, every output rounds to 0, and sp_fixed_scale() gives that. */
    return (sp_multiplier){(int32_t)shift_left(inverse, 1, INT32_MAX), SUM_BITS - top - 23};
}
