/* Kernels in which an output depends on several inputs: reductions and interpolation. */
#include "core/kernels/math_map_tmpl.h"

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

INLINE float fold_run_by(sp_reduce_kind kind, const float *from, int64_t count)
{
    const vec neutral = splat(kind == SP_REDUCE_SUM ? -0.0F : from[0]);
    vec even = neutral, odd = neutral;
    int64_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even = fold_two(kind, even, load(from + i));
        odd = fold_two(kind, odd, load(from + i + LANES));
    }
    if (i + LANES <= count) {
        even = fold_two(kind, even, load(from + i));
        i += LANES;
    }
    vec all = fold_two(kind, even, fold_two(kind, odd, load_some(from + i, count - i, neutral)));
    return fold_lanes(kind, all);
}

static float fold_run(sp_reduce_kind kind, const float *from, int64_t count)
{
    return kind == SP_REDUCE_SUM   ? fold_run_by(SP_REDUCE_SUM, from, count)
           : kind == SP_REDUCE_MAX ? fold_run_by(SP_REDUCE_MAX, from, count)
                                   : fold_run_by(SP_REDUCE_MIN, from, count);
}

static float sum_squares(const float *from, int64_t count, float centre)
{
    int64_t whole = count - count % LANES;
    vec last = load_some(from + whole, count - whole, splat(centre)) - centre, sum = last * last;
    for (int64_t i = 0; i < whole; i += LANES) {
        vec distance = load(from + i) - centre;
        sum = multiply_add(distance, distance, sum);
    }
    return fold_lanes(SP_REDUCE_SUM, sum);
}

INLINE vec load_up_to(const float *from, int64_t count)
{
    return count >= LANES ? load(from) : load_some(from, count, splat(0));
}

INLINE void fold_rows_by(sp_reduce_kind kind, float *to, const float *from, int64_t rows,
                         int64_t step, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        vec result = load_up_to(from + i, count - i);
        for (int64_t row = 1; row < rows; row++)
            result = fold_two(kind, result, load_up_to(from + row * step + i, count - i));
        store_some(to + i, result, count - i);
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
            store_some(to + i, sum, b.length - i);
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
