/* The fast Fourier transform of a block in each lane. A point is two vectors: its real parts, and
 * then its imaginary ones. */
#include "core/kernels/square.h"

typedef struct complex_vec {
    vec re, im;
} complex_vec;

INLINE complex_vec add_points(complex_vec a, complex_vec b)
{
    return (complex_vec){a.re + b.re, a.im + b.im};
}

INLINE complex_vec subtract_points(complex_vec a, complex_vec b)
{
    return (complex_vec){a.re - b.re, a.im - b.im};
}

INLINE complex_vec multiply_complex(complex_vec a, complex_vec b)
{
    return (complex_vec){multiply_add(a.re, b.re, -(a.im * b.im)),
                         multiply_add(a.re, b.im, a.im * b.re)};
}

/* The transform of `radix` points, in place. Its inverse is scaled by the radix. */
INLINE void butterfly(complex_vec *p, int radix, bool inverts)
{
    complex_vec even_sum = add_points(p[0], p[radix / 2]),
                even_gap = subtract_points(p[0], p[radix / 2]);
    if (radix == 2) {
        p[0] = even_sum;
        p[1] = even_gap;
        return;
    }
    complex_vec odd_sum = add_points(p[1], p[3]), odd_gap = subtract_points(p[1], p[3]);
    p[0] = add_points(even_sum, odd_sum);
    p[2] = subtract_points(even_sum, odd_sum);
    p[inverts ? 3 : 1] = (complex_vec){even_gap.re + odd_gap.im, even_gap.im - odd_gap.re};
    p[inverts ? 1 : 3] = (complex_vec){even_gap.re - odd_gap.im, even_gap.im + odd_gap.re};
}

/* `count` butterflies in a row that share their twiddle factors, which may be NULL for all ones. */
INLINE void run_butterflies(complex_vec *at, int64_t count, int64_t gap, const float *twiddles,
                            int radix, bool inverts)
{
    complex_vec turns[4], p[4];
    UNROLL
    for (int k = 1; k < radix; k++)
        if (twiddles)
            turns[k] = (complex_vec){splat(twiddles[2 * k - 2]),
                                     splat(inverts ? -twiddles[2 * k - 1] : twiddles[2 * k - 1])};
    for (complex_vec *end = at + count; at < end; at++) {
        UNROLL
        for (int k = 0; k < radix; k++)
            p[k] = inverts && twiddles && k > 0 ? multiply_complex(at[k * gap], turns[k])
                                                : at[k * gap];
        butterfly(p, radix, inverts);
        UNROLL
        for (int k = 0; k < radix; k++)
            at[k * gap] = !inverts && twiddles && k > 0 ? multiply_complex(p[k], turns[k]) : p[k];
    }
}

INLINE void run_stage(complex_vec *points, int64_t count, sp_fft_stage stage, int radix,
                      bool inverts)
{
    int64_t gap = stage.length * stage.inner;
    for (complex_vec *part = points; part < points + count; part += radix * gap) {
        run_butterflies(part, stage.inner, gap, NULL, radix, inverts);
        for (int64_t i = 1; i < stage.length; i++) {
            const float *twiddles = stage.twiddles + 2 * (radix - 1) * i;
            run_butterflies(part + i * stage.inner, stage.inner, gap, twiddles, radix, inverts);
        }
    }
}

static void fft_stage(float *points, int64_t count, const sp_fft_stage *stage, bool inverts)
{
    if (stage->radix == 4 && inverts)
        run_stage((complex_vec *)points, count, *stage, 4, true);
    else if (stage->radix == 4)
        run_stage((complex_vec *)points, count, *stage, 4, false);
    else if (inverts)
        run_stage((complex_vec *)points, count, *stage, 2, true);
    else
        run_stage((complex_vec *)points, count, *stage, 2, false);
}

static void multiply_spectra(float *points, int64_t count, const float *spectrum, bool is_shared)
{
    complex_vec *p = (complex_vec *)points;
    for (int64_t i = 0; i < count && is_shared; i++)
        p[i] = multiply_complex(p[i],
                                (complex_vec){splat(spectrum[2 * i]), splat(spectrum[2 * i + 1])});
    for (int64_t i = 0; i < count && !is_shared; i++)
        p[i] = multiply_complex(p[i], ((const complex_vec *)spectrum)[i]);
}

static void rows_to_points(float *points, int64_t count, const sp_lane_row *rows)
{
    for (int64_t x = 0; x < count; x += LANES) {
        for (int64_t half = 0; half < 2; half++) {
            const sp_lane_row *row = rows + half * LANES;
            vec square[LANES];
            UNROLL
            for (int64_t i = 0; i < LANES; i++)
                square[i] = x < row[i].count
                                ? load_first(row[i].cells + x, row[i].count - x, splat(0))
                                : splat(0);
            transpose_vectors(square);
            UNROLL
            for (int64_t i = 0; i < LANES; i++)
                store(points + (2 * (x + i) + half) * LANES, square[i]);
        }
    }
}

static void points_to_rows(const float *points, int64_t count, const sp_lane_row *rows)
{
    for (int64_t x = 0; x < count; x += LANES) {
        for (int64_t half = 0; half < 2; half++) {
            const sp_lane_row *row = rows + half * LANES;
            vec square[LANES];
            UNROLL
            for (int64_t i = 0; i < LANES; i++)
                square[i] = load(points + (2 * (x + i) + half) * LANES);
            transpose_vectors(square);
            UNROLL
            for (int64_t i = 0; i < LANES; i++)
                if (x < row[i].count)
                    store_some(row[i].cells + x, square[i] + row[i].bias, row[i].count - x);
        }
    }
}

static void raise_peaks(uint32_t *peaks, const float *points, int64_t count, int64_t run)
{
    /* As integers, magnitudes keep their order and NaN is the largest. */
    typedef int32_t ordered __attribute__((vector_size(VECTOR_BYTES)));
    const complex_vec *p = (const complex_vec *)points;
    for (ordered *peak = (ordered *)peaks; count > 0; count -= run, peak += 2) {
        ordered most[2] = {peak[0], peak[1]};
        for (const complex_vec *end = p + (run < count ? run : count); p < end; p++) {
            ordered sizes[2] = {(ordered)magnitude(p->re), (ordered)magnitude(p->im)};
            UNROLL
            for (int half = 0; half < 2; half++)
                most[half] ^= (most[half] ^ sizes[half]) & (sizes[half] > most[half]);
        }
        peak[0] = most[0];
        peak[1] = most[1];
    }
}
