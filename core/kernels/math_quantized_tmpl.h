/* Kernels for quantized values. They give the same bits on every instruction set. */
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

INLINE vec combine_fixed(const sp_combination *c, vec a, vec b)
{
    vec_ints x = __builtin_convertvector(a, vec_ints) - c->zero_points[0];
    vec_ints y = __builtin_convertvector(b, vec_ints) - c->zero_points[1];
    if (!c->multiplies) {
        x = scale_term(x, c->multipliers[0], c->headroom);
        y = scale_term(y, c->multipliers[1], c->headroom);
    }
    vec_ints whole = c->multiplies ? x * y : c->subtracts ? x - y : x + y;
    return __builtin_convertvector(scale_fixed(whole, c->multipliers[2]), vec) +
           (float)c->zero_points[2];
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

INLINE vec combine_vectors(const sp_combination *c, vec a, vec b)
{
    if (!c->in_float)
        return clamp(combine_fixed(c, a, b), (float)c->low, (float)c->high);
    return clamp(combine_in_float(c, a, b), (float)c->low, (float)c->high) + ROUNDER - ROUNDER;
}

/* The two flags are constants, so that each of the four loops has only its own steps. */
INLINE void combine_as(bool in_float, bool multiplies, sp_combination c, float *to, const float *a,
                       const float *b, int64_t count)
{
    c.in_float = in_float;
    c.multiplies = multiplies;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, combine_vectors(&c, load(a + i), load(b + i)));
    int64_t left = count - i;
    vec last_a = load_some(a + i, left, splat(0)), last_b = load_some(b + i, left, splat(0));
    store_some(to + i, combine_vectors(&c, last_a, last_b), left);
}

static void combine(const sp_combination *c, float *to, const float *a, const float *b,
                    int64_t count)
{
    if (c->in_float && c->multiplies)
        combine_as(true, true, *c, to, a, b, count);
    else if (c->in_float)
        combine_as(true, false, *c, to, a, b, count);
    else if (c->multiplies)
        combine_as(false, true, *c, to, a, b, count);
    else
        combine_as(false, false, *c, to, a, b, count);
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
