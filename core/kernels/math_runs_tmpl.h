/* Kernels in which an output depends on several inputs: reductions and interpolation. */
#include "core/kernels/math_map_tmpl.h"

enum { SHORT_RUN = 4 }; /* up to this length, a vector would be mostly empty */

INLINE vec fold_two(sp_reduce_kind kind, vec a, vec b)
{
    return kind == SP_REDUCE_SUM   ? a + b
           : kind == SP_REDUCE_MAX ? maximum_or_nan(a, b)
                                   : minimum_or_nan(a, b);
}

INLINE float fold_lanes(sp_reduce_kind kind, vec all)
{
    UNROLL
    for (int half = LANES / 2; half > 0; half /= 2) {
        vec other;
        UNROLL
        for (int k = 0; k < LANES; k++)
            other[k] = all[k ^ half];
        all = fold_two(kind, all, other);
    }
    return all[0];
}

INLINE float fold_run(sp_reduce_kind kind, const float *from, int64_t length)
{
    vec all = splat(from[0]);
    if (length <= SHORT_RUN) {
        for (int64_t i = 1; i < length; i++)
            all = fold_two(kind, all, splat(from[i]));
        return all[0];
    }
    int64_t whole = length - length % LANES;
    all = load_some(from + whole, length - whole, kind == SP_REDUCE_SUM ? splat(-0.0F) : all);
    for (int64_t i = 0; i < whole; i += LANES)
        all = fold_two(kind, all, load(from + i));
    return fold_lanes(kind, all);
}

static void fold_runs(sp_reduce_kind kind, float *to, const float *from, int64_t runs,
                      int64_t length)
{
    for (int64_t run = 0; run < runs; run++, from += length)
        to[run] = kind == SP_REDUCE_SUM   ? fold_run(SP_REDUCE_SUM, from, length)
                  : kind == SP_REDUCE_MAX ? fold_run(SP_REDUCE_MAX, from, length)
                                          : fold_run(SP_REDUCE_MIN, from, length);
}

static void sum_squares(float *to, const float *from, int64_t runs, int64_t length,
                        const float *shifts)
{
    int64_t whole = length - length % LANES;
    for (int64_t run = 0; run < runs; run++, from += length) {
        float shift = shifts ? shifts[run] : 0;
        vec last = load_some(from + whole, length - whole, splat(shift)) - shift, sum = last * last;
        for (int64_t i = 0; i < whole; i += LANES) {
            vec distance = load(from + i) - shift;
            sum = multiply_add(distance, distance, sum);
        }
        to[run] = fold_lanes(SP_REDUCE_SUM, sum);
    }
}

INLINE vec shifted_and_scaled(vec x, vec shift, vec factor)
{
    return (x - shift) * factor;
}

static void shift_and_scale(float *to, const float *from, int64_t runs, int64_t length,
                            const float *shifts, const float *factors)
{
    for (int64_t run = 0; run < runs; run++, from += length, to += length) {
        float shift = shifts ? shifts[run] : 0, factor = factors ? factors[run] : 1;
        for (int64_t i = 0; length <= SHORT_RUN && i < length; i++)
            to[i] = (from[i] - shift) * factor;
        if (length > SHORT_RUN)
            map(shifted_and_scaled, 1, to, (const void *[]){from}, length, shift, factor);
    }
}

INLINE vec load_up_to(const float *from, int64_t count)
{
    return count >= LANES ? load(from) : load_some(from, count, splat(0));
}

INLINE void fold_rows_by(sp_reduce_kind kind, float *to, const float *from, int64_t rows,
                         int64_t step, int64_t count)
{
    enum { ABREAST = 4 }; /* one vector alone would wait for each of its steps */
    int64_t i = 0;
    for (; i + ABREAST * LANES <= count; i += ABREAST * LANES) {
        vec results[ABREAST];
        UNROLL
        for (int k = 0; k < ABREAST; k++)
            results[k] = load(from + i + k * LANES);
        for (int64_t row = 1; row < rows; row++) {
            UNROLL
            for (int k = 0; k < ABREAST; k++)
                results[k] = fold_two(kind, results[k], load(from + row * step + i + k * LANES));
        }
        memcpy(to + i, results, sizeof results);
    }
    for (; i < count; i += LANES) {
        vec result = load_up_to(from + i, count - i);
        for (int64_t row = 1; row < rows; row++)
            result = fold_two(kind, result, load_up_to(from + row * step + i, count - i));
        store_up_to(to + i, result, count - i);
    }
}

static void fold_rows(sp_reduce_kind kind, float *to, const float *from, int64_t rows, int64_t step,
                      int64_t count)
{
    if (kind == SP_REDUCE_SUM)
        fold_rows_by(SP_REDUCE_SUM, to, from, rows, step, count);
    else if (kind == SP_REDUCE_MAX)
        fold_rows_by(SP_REDUCE_MAX, to, from, rows, step, count);
    else
        fold_rows_by(SP_REDUCE_MIN, to, from, rows, step, count);
}

INLINE void blend_taps(int64_t taps, const sp_blend *blend, float *to, const float *from)
{
    const sp_blend b = *blend; /* a copy that no store can alias */
    for (int64_t cell = 0; cell < b.cells; cell++, to += b.step) {
        const int64_t *sources = b.sources + cell * taps;
        const float *weights = b.weights + cell * taps;
        if (b.length == 1) {
            float sum = from[sources[0] * b.step] * weights[0];
            for (int64_t k = 1; k < taps; k++)
                sum += from[sources[k] * b.step] * weights[k];
            *to = sum;
            continue;
        }
        for (int64_t i = 0; i < b.length; i += LANES) {
            vec sum = load_up_to(from + sources[0] * b.step + i, b.length - i) * weights[0];
            for (int64_t k = 1; k < taps; k++)
                sum += load_up_to(from + sources[k] * b.step + i, b.length - i) * weights[k];
            store_up_to(to + i, sum, b.length - i);
        }
    }
}

static void blend_cells(const sp_blend *blend, float *to, const float *from)
{
    if (blend->taps == 2)
        blend_taps(2, blend, to, from);
    else
        blend_taps(blend->taps, blend, to, from);
}
