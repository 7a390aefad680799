/* Kernels for quantized values. They give the same bits on every instruction set. The compiler
 * vectorizes the plain loops. */
#include "core/kernels/math_map_tmpl.h"

static void widen(sp_dtype dtype, float *restrict to, const void *restrict from, int64_t count)
{
    if (dtype == SP_INT8)
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const int8_t *)from)[i];
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
}

typedef int32_t vec_ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vec_bytes __attribute__((vector_size(VECTOR_BYTES / 4)));

INLINE vec_bytes narrow_vector(vec x, float low)
{
    vec within = blend(is_nan(x), splat(0), clamp(x, low, low + 255));
    return __builtin_convertvector(__builtin_convertvector(within, vec_ints), vec_bytes);
}

static void narrow(sp_dtype dtype, void *to, const float *from, int64_t count)
{
    float low = dtype == SP_INT8 ? INT8_MIN : 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec_bytes bytes = narrow_vector(load(from + i), low);
        memcpy((char *)to + i, &bytes, sizeof bytes);
    }
    vec_bytes last = narrow_vector(load_some(from + i, count - i, splat(0)), low);
    if (i < count)
        memcpy((char *)to + i, &last, (size_t)(count - i));
}

/* The clamp is far outside every type that a node quantizes to. */
INLINE vec round_to_even(vec x)
{
    return clamp(x, -0x1p21F, 0x1p21F) + ROUNDER - ROUNDER;
}

INLINE vec quantize_to_even(vec x, vec scale, vec zero_point)
{
    return round_to_even(x / scale) + zero_point;
}

INLINE vec quantize_away(vec x, vec scale, vec zero_point)
{
    vec ratio = x / scale, size = magnitude(ratio), even = round_to_even(size);
    return with_sign_of(blend((vec_bits)(size - even == 0.5F), even + 1, even), ratio) + zero_point;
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

/* A multiplier, taken apart for scale_fixed(). */
typedef struct fixed_scale {
    int32_t multiplier, left, right, mask;
} fixed_scale;

INLINE fixed_scale open_scale(sp_multiplier m, int headroom)
{
    int32_t right = m.shift < 0 ? -m.shift : 0;
    return (fixed_scale){m.multiplier, headroom + m.shift + right, right,
                         (int32_t)((1U << right) - 1)};
}

/* sp_apply_multiplier() by SP_ROUND_DOUBLE, in a form that vectorizes. */
INLINE int32_t scale_fixed(int32_t value, fixed_scale s)
{
    int64_t product = (int64_t)(int32_t)((uint32_t)value << s.left) * s.multiplier;
    int32_t high = (int32_t)((uint64_t)(product + (1 << 30)) >> 31);
    return (high >> s.right) + ((high & s.mask) > (s.mask >> 1) + (high < 0));
}

INLINE float finish_fixed(const sp_combination *c, int32_t result)
{
    int32_t low = c->low - c->zero_points[2], high = c->high - c->zero_points[2];
    return (float)((result < low ? low : result > high ? high : result) + c->zero_points[2]);
}

static void combine_fixed(sp_combination c, float *to, const float *a, const float *b,
                          int64_t count)
{
    const fixed_scale first = open_scale(c.multipliers[0], c.headroom);
    const fixed_scale second = open_scale(c.multipliers[1], c.headroom);
    const fixed_scale last = open_scale(c.multipliers[2], 0);
    const int32_t sign = c.subtracts ? -1 : 1;
    for (int64_t i = 0; c.multiplies && i < count; i++) {
        int32_t product = ((int32_t)a[i] - c.zero_points[0]) * ((int32_t)b[i] - c.zero_points[1]);
        to[i] = finish_fixed(&c, scale_fixed(product, last));
    }
    for (int64_t i = 0; !c.multiplies && i < count; i++) {
        int32_t sum = scale_fixed((int32_t)a[i] - c.zero_points[0], first) +
                      sign * scale_fixed((int32_t)b[i] - c.zero_points[1], second);
        to[i] = finish_fixed(&c, scale_fixed(sum, last));
    }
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

INLINE vec combine_vectors(const sp_combination *c, vec a, vec b)
{
    vec real = c->multiplies ? (a - (float)c->zero_points[0]) * (b - (float)c->zero_points[1]) *
                                       c->ratios[0] +
                                   c->offset
                             : fuse(a, c->ratios[0], fuse(b, c->ratios[1], splat(c->offset)));
    return clamp(real, (float)c->low, (float)c->high) + ROUNDER - ROUNDER;
}

static void combine(const sp_combination *combination, float *to, const float *a, const float *b,
                    int64_t count)
{
    const sp_combination c = *combination; /* a copy that no store can alias */
    if (!c.in_float) {
        combine_fixed(c, to, a, b, count);
        return;
    }
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, combine_vectors(&c, load(a + i), load(b + i)));
    int64_t left = count - i;
    store_some(
        to + i,
        combine_vectors(&c, load_some(a + i, left, splat(0)), load_some(b + i, left, splat(0))),
        left);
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
