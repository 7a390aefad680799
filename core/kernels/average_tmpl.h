/* Quantized average pools. */
#include "core/kernels/quantized_vector.h"

INLINE void sum_block(const sp_word_window *w, int64_t first, bool dequantizes)
{
    vec sums[SP_BLOCK_VECTORS];
    UNROLL
    for (int v = 0; v < SP_BLOCK_VECTORS; v++)
        sums[v] = w->continues ? load(w->sums + first + v * LANES) : (vec){0};
    for (int64_t tap = 0; tap < w->count; tap++) {
        UNROLL
        for (int v = 0; v < SP_BLOCK_VECTORS; v++) {
            vec term = load_words(w->in + w->offsets[tap] + first + v * LANES);
            sums[v] = dequantizes ? (vec)((vec_float)sums[v] + to_floats(term) * w->scale)
                                  : add(sums[v], term);
        }
    }
    UNROLL
    for (int v = 0; v < SP_BLOCK_VECTORS; v++)
        store(w->sums + first + v * LANES, sums[v]);
}

static void sum_words(const sp_word_window *window)
{
    const sp_word_window w = *window;
    for (int64_t first = 0; first < w.length; first += BLOCK) {
        if (w.scale != 0)
            sum_block(&w, first, true);
        else
            sum_block(&w, first, false);
    }
}

/* A quotient of two int32 that is no tie lies too far from one for a float64 to mistake it. */
INLINE vec divide_away(vec sums, vec divisors)
{
    typedef double doubles __attribute__((vector_size(2 * VECTOR_BYTES)));
    doubles quotients =
        __builtin_convertvector(sums, doubles) / __builtin_convertvector(divisors, doubles);
    vec twice = __builtin_convertvector(quotients + quotients, vec);
    return twice - twice / 2;
}

/* Saturates far outside every output's range. NaN becomes the lowest value. */
INLINE vec round_saturated(vec_float value)
{
    const vec_float most = 0x1p20F + (vec_float){0};
    value = (vec_float)blend((vec_bits)(value > -most), (vec)value, (vec)-most);
    return round_to_even((vec_float)blend((vec_bits)(value < most), (vec)value, (vec)most));
}

/* Returns R. */
INLINE vec round_averages(const sp_average_run *a, vec sums, vec divisors)
{
    float sx = a->input_scale, sy = a->output_scale;
    lane zy = a->output.zero_point;
    vec_float c = to_floats(divisors);
    switch (a->rule) {
    case SP_ROUND_AWAY:
        return divide_away(add(sums, divisors * zy), divisors) - zy;
    case SP_ROUND_FLOAT:
        return round_saturated(to_floats(sums) * (sx / sy / c));
    case SP_ROUND_FLOAT_GLOBAL:
        return round_saturated(to_floats(sums) * (sx / (sy * c)));
    case SP_ROUND_FLOAT_OFFSET:
        return round_saturated(to_floats(sums) * (sx / sy / c) + (float)zy) - zy;
    case SP_ROUND_DEQUANTIZED:
        return round_saturated((vec_float)sums / c / sy + (float)zy) - zy;
    default:
        return sums;
    }
}

INLINE vec round_averages_at(const sp_average_run *a, int64_t first)
{
    return round_averages(a, load(a->sums + first), load(a->divisors + first) * a->factor);
}

static void average(const sp_average_run *run)
{
    const sp_average_run a = *run;
    const byte_format format = byte_format_of(&a.output);
    int64_t done = 0;
    for (; a.output.size == 1 && done + BLOCK <= a.length; done += BLOCK) {
        vec block[SP_BLOCK_VECTORS];
        UNROLL
        for (int v = 0; v < SP_BLOCK_VECTORS; v++)
            block[v] = round_averages_at(&a, done + v * LANES);
        store_bytes(a.out + done, narrow_block(block, format, false), BLOCK);
    }
    for (; done < a.length; done += LANES)
        store_outputs(&a.output, a.out + done * a.output.size, round_averages_at(&a, done),
                      a.length - done < LANES ? a.length - done : LANES);
}
