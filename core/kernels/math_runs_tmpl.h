/* Kernels in which an output depends on several inputs: reductions and interpolation. */
#include "core/kernels/math_integers_tmpl.h"

enum {
    SHORT_RUN = 4, /* up to this length, a vector would be mostly empty */
    ABREAST = 4,   /* vectors; one alone would wait for each of its steps */
};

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
    all = load_first(from + whole, length - whole, kind == SP_REDUCE_SUM ? splat(-0.0F) : all);
    int64_t i = 0;
    for (; i + ABREAST * LANES <= whole; i += ABREAST * LANES) {
        vec first = fold_two(kind, load(from + i), load(from + i + LANES));
        vec second = fold_two(kind, load(from + i + 2 * LANES), load(from + i + 3 * LANES));
        all = fold_two(kind, all, fold_two(kind, first, second));
    }
    for (; i < whole; i += LANES)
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
        vec last = load_first(from + whole, length - whole, splat(shift)) - shift,
            sum = last * last;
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

/* Folds `vectors` side by side, of which the last may have only `count` lanes. */
INLINE void fold_columns(sp_reduce_kind kind, float *to, sp_rows rows, int64_t first, int vectors,
                         int64_t count)
{
    int64_t size = size_of(rows.dtype);
    const char *from = (const char *)rows.data + first * size;
    vec results[ABREAST];
    UNROLL
    for (int k = 0; k < vectors; k++)
        results[k] = load_as_floats(rows.dtype, from + k * LANES * size, count);
    for (int64_t row = 1; row < rows.count; row++) {
        from += rows.step * size;
        UNROLL
        for (int k = 0; k < vectors; k++)
            results[k] = fold_two(kind, results[k],
                                  load_as_floats(rows.dtype, from + k * LANES * size, count));
    }
    UNROLL
    for (int k = 0; k < vectors; k++)
        store_some(to + first + k * LANES, results[k], count);
}

INLINE void fold_rows_by(sp_reduce_kind kind, sp_dtype dtype, float *to, sp_rows rows)
{
    rows.dtype = dtype;
    int64_t i = 0;
    for (; i + ABREAST * LANES <= rows.length; i += ABREAST * LANES)
        fold_columns(kind, to, rows, i, ABREAST, LANES);
    for (; i < rows.length; i += LANES)
        fold_columns(kind, to, rows, i, 1, rows.length - i);
}

INLINE void fold_rows_of(sp_dtype dtype, sp_reduce_kind kind, float *to, const sp_rows *rows)
{
    if (kind == SP_REDUCE_SUM)
        fold_rows_by(SP_REDUCE_SUM, dtype, to, *rows);
    else if (kind == SP_REDUCE_MAX)
        fold_rows_by(SP_REDUCE_MAX, dtype, to, *rows);
    else
        fold_rows_by(SP_REDUCE_MIN, dtype, to, *rows);
}

static void fold_rows(sp_reduce_kind kind, float *to, const sp_rows *rows)
{
    if (rows->dtype == SP_INT8)
        fold_rows_of(SP_INT8, kind, to, rows);
    else if (rows->dtype == SP_UINT8)
        fold_rows_of(SP_UINT8, kind, to, rows);
    else
        fold_rows_of(SP_FLOAT32, kind, to, rows);
}

INLINE void store_blended(const sp_blend *b, char *to, vec sum, int64_t count)
{
    if (b->to_type == SP_FLOAT32)
        store_some((float *)to, sum, count);
    else
        store_as_bytes(b->to_type, to, b->ties_away ? round_away(sum) : round_to_even(sum), count);
}

/* `b` is a copy, which no store can alias. */
INLINE void blend_taps(int64_t taps, sp_blend b, char *to, const char *from)
{
    const int64_t from_size = size_of(b.from_type), to_size = size_of(b.to_type);
    for (int64_t cell = 0; cell < b.cells; cell++, to += b.step * to_size) {
        const int64_t *sources = b.sources + cell * taps;
        const float *weights = b.weights + cell * taps;
        if (b.length == 1 && b.from_type == SP_FLOAT32 && b.to_type == SP_FLOAT32) {
            float sum = ((const float *)from)[sources[0] * b.step] * weights[0];
            for (int64_t k = 1; k < taps; k++)
                sum += ((const float *)from)[sources[k] * b.step] * weights[k];
            *(float *)to = sum;
            continue;
        }
        for (int64_t i = 0; i < b.length; i += LANES) {
            vec sum = splat(-0.0F);
            for (int64_t k = 0; k < taps; k++)
                sum += load_as_floats(b.from_type, from + (sources[k] * b.step + i) * from_size,
                                      b.length - i) *
                       weights[k];
            store_blended(&b, to + i * to_size, sum, b.length - i);
        }
    }
}

static void blend_cells(const sp_blend *blend, void *to, const void *from)
{
    /* The first two calls know that there are only floats. */
    bool has_floats = blend->from_type == SP_FLOAT32 && blend->to_type == SP_FLOAT32;
    sp_blend floats = *blend;
    floats.from_type = floats.to_type = SP_FLOAT32;
    if (has_floats && blend->taps == 2)
        blend_taps(2, floats, to, from);
    else if (has_floats)
        blend_taps(blend->taps, floats, to, from);
    else if (blend->taps == 2)
        blend_taps(2, *blend, to, from);
    else
        blend_taps(blend->taps, *blend, to, from);
}
