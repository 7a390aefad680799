/* Kernels for quantized values. They give the same bits on every instruction set. */
#include "core/kernels/math_integers_tmpl.h"

static void widen(sp_dtype dtype, float *to, const void *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_some(to + i, load_as_floats(dtype, (const char *)from + i, count - i), count - i);
}

static void narrow(sp_dtype dtype, void *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_as_bytes(dtype, (char *)to + i, load_first(from + i, count - i, splat(0)), count - i);
}

INLINE vec quantize_to_even(vec x, vec scale, vec zero_point)
{
    return round_to_even(x / scale) + zero_point;
}

INLINE vec quantize_away(vec x, vec scale, vec zero_point)
{
    return round_away(x / scale) + zero_point;
}

static void quantize(bool ties_away, float *to, const void *const *from, int64_t count)
{
    if (ties_away)
        map(quantize_away, 3, to, from, count, 0, 0);
    else
        map(quantize_to_even, 3, to, from, count, 0, 0);
}

INLINE vec dequantize_vector(vec x, vec scale, vec zero_point)
{
    return (x - zero_point) * scale;
}

static void dequantize(float *to, const void *const *from, int64_t count)
{
    map(dequantize_vector, 3, to, from, count, 0, 0);
}

/* ---- Sums and products ---- */

/* These give what sp_apply_multiplier() does by SP_ROUND_DOUBLE. */

/* x / 2^bits, with ties away from 0. Unless `bits` is 0, x is below 2^30 in magnitude. */
INLINE vec_ints shift_away(vec_ints x, int bits)
{
    return bits == 0 ? x : (x + (1 << (bits - 1)) + (x >> 31)) >> bits;
}

/* x times m / 2^31, with ties up. */
INLINE vec_ints multiply_high(vec_ints x, int32_t m)
{
#ifdef __AVX2__
#ifdef __AVX512F__
#define MULTIPLY_EVEN_LANES(a) (vec_pairs) _mm512_mul_epi32((__m512i)(a), _mm512_set1_epi32(m))
#else
#define MULTIPLY_EVEN_LANES(a) (vec_pairs) _mm256_mul_epi32((__m256i)(a), _mm256_set1_epi32(m))
#endif
    typedef uint64_t vec_pairs __attribute__((vector_size(VECTOR_BYTES)));
    vec_pairs even = MULTIPLY_EVEN_LANES(x) + (1 << 30);
    vec_pairs odd = MULTIPLY_EVEN_LANES((vec_pairs)x >> 32) + (1 << 30);
    return (vec_ints)((even >> 31 & UINT32_MAX) | (odd << 1 & ~(uint64_t)UINT32_MAX));
#else
    for (int i = 0; i < LANES; i++)
        x[i] = (int32_t)(((int64_t)x[i] * m + (1 << 30)) >> 31);
    return x;
#endif
}

INLINE vec_ints scale_fixed(vec_ints x, sp_multiplier m)
{
    int left = m.shift > 0 ? m.shift : 0;
    return shift_away(multiply_high((vec_ints)((vec_bits)x << left), m.multiplier), left - m.shift);
}

/* The same of x times 2^headroom, for a shift of at most 0. x has so few bits that its products
 * with the two parts of the multiplier fit in 32. */
INLINE vec_ints scale_term(vec_ints x, sp_multiplier m, int headroom)
{
    if (m.multiplier == 1 << 30 && m.shift == 0) /* a half, as for the input of the larger scale */
        return (vec_ints)((vec_bits)x << (headroom - 1));
    int bits = 31 - headroom;
    vec_ints low = x * (m.multiplier & ((1 << bits) - 1)) + (1 << (bits - 1));
    return shift_away(x * (m.multiplier >> bits) + (low >> bits), -m.shift);
}

INLINE vec_ints clamp_integers(vec_ints x, int32_t low, int32_t high)
{
    for (int i = 0; i < LANES; i++) { /* the compiler vectorises this form */
        int32_t raised = x[i] > low ? x[i] : low;
        x[i] = raised < high ? raised : high;
    }
    return x;
}

INLINE vec_ints combine_fixed(const sp_combination *c, vec_ints a, vec_ints b)
{
    vec_ints x = a - c->zero_points[0], y = b - c->zero_points[1];
    if (!c->multiplies) {
        x = scale_term(x, c->multipliers[0], c->headroom);
        y = scale_term(y, c->multipliers[1], c->headroom);
    }
    vec_ints whole = c->multiplies ? x * y : c->subtracts ? x - y : x + y;
    int32_t zero_point = c->zero_points[2];
    return clamp_integers(scale_fixed(whole, c->multipliers[2]), c->low - zero_point,
                          c->high - zero_point) +
           zero_point;
}

/* Rounds once, on every instruction set. */
INLINE vec fuse(vec a, float b, vec sum)
{
#ifdef NATIVE_FMA
    return NATIVE_FMA(a, splat(b), sum);
#else
    for (int i = 0; i < LANES; i++)
        sum[i] = fmaf(a[i], b, sum[i]);
    return sum;
#endif
}

INLINE vec combine_in_float(const sp_combination *c, vec a, vec b)
{
    if (!c->multiplies)
        return fuse(a, c->ratios[0], fuse(b, c->ratios[1], splat(c->offset)));
    return (a - (float)c->zero_points[0]) * (b - (float)c->zero_points[1]) * c->ratios[0] +
           c->offset;
}

INLINE void combine_some(const sp_combination *c, char *to, const char *a, const char *b,
                         int64_t count)
{
    vec_ints x = load_integers(c->dtype, a, count), y = load_integers(c->dtype, b, count), result;
    if (c->in_float) {
        vec real = combine_in_float(c, to_floats(x), to_floats(y));
        result = to_integers(clamp(real, (float)c->low, (float)c->high) + ROUNDER - ROUNDER);
    } else {
        result = combine_fixed(c, x, y);
    }
    store_integers(c->dtype, to, result, count);
}

/* The first three arguments are constants, so that each loop has only its own steps. */
INLINE void combine_as(sp_dtype dtype, bool in_float, bool multiplies, sp_combination c, char *to,
                       const void *const *from, int64_t count)
{
    c.dtype = dtype;
    c.in_float = in_float;
    c.multiplies = multiplies;
    const char *a = from[0], *b = from[1];
    int64_t at = 0;
    for (; count >= LANES; count -= LANES, at += LANES * size_of(dtype))
        combine_some(&c, to + at, a + at, b + at, LANES);
    if (count > 0)
        combine_some(&c, to + at, a + at, b + at, count);
}

INLINE void combine_type(sp_dtype dtype, const sp_combination *c, void *to, const void *const *from,
                         int64_t count)
{
    if (c->in_float && c->multiplies)
        combine_as(dtype, true, true, *c, to, from, count);
    else if (c->in_float)
        combine_as(dtype, true, false, *c, to, from, count);
    else if (c->multiplies)
        combine_as(dtype, false, true, *c, to, from, count);
    else
        combine_as(dtype, false, false, *c, to, from, count);
}

static void combine(const sp_combination *c, void *to, const void *const *from, int64_t count)
{
    if (c->dtype == SP_INT8)
        combine_type(SP_INT8, c, to, from, count);
    else if (c->dtype == SP_UINT8)
        combine_type(SP_UINT8, c, to, from, count);
    else
        combine_type(SP_INT16, c, to, from, count);
}

/* ---- Tables ---- */

#ifdef __AVX512BW__
/* Each 16-bit lane of `indices` holds one byte. The table is read as 128 pairs of entries. */
INLINE __m512i look_up_words(const __m512i pairs[4], __m512i indices)
{
    __m512i pair = _mm512_srli_epi16(indices, 1);
    __m512i found = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(indices, _mm512_set1_epi16(128)),
                                            _mm512_permutex2var_epi16(pairs[0], pair, pairs[1]),
                                            _mm512_permutex2var_epi16(pairs[2], pair, pairs[3]));
    return _mm512_mask_srli_epi16(found, _mm512_test_epi16_mask(indices, _mm512_set1_epi16(1)),
                                  found, 8);
}
#endif

static void look_up(uint8_t *to, const uint8_t *from, int64_t count, const sp_byte_table *table)
{
    int64_t i = 0;
#ifdef __AVX512BW__
    __m512i pairs[4];
    memcpy(pairs, table, sizeof pairs);
    for (; i + 32 <= count; i += 32) {
        __m512i indices = _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)(from + i)));
        _mm256_storeu_si256((__m256i *)(to + i),
                            _mm512_cvtepi16_epi8(look_up_words(pairs, indices)));
    }
#endif
    for (; i < count; i++)
        to[i] = table->entries[from[i]];
}
