/* Loads and stores int8, uint8 and int16 elements as 32-bit lanes. Like load_first() and
 * store_some(), each takes `count` elements, or a vector's if there are more. */
#ifndef SP_MATH_INTEGERS_H
#define SP_MATH_INTEGERS_H

#include "core/kernels/math_map_tmpl.h"

INLINE int64_t size_of(sp_dtype dtype)
{
    return dtype == SP_FLOAT32 ? 4 : dtype == SP_INT16 ? 2 : 1;
}

#ifdef __AVX512F__
INLINE __mmask16 first_lanes(int64_t count)
{
    return (__mmask16)(count < LANES ? (1U << count) - 1 : ~0U);
}

INLINE vec_ints load_integers(sp_dtype dtype, const void *from, int64_t count)
{
    if (dtype == SP_INT16)
        return (vec_ints)_mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(first_lanes(count), from));
    __m128i bytes = _mm_maskz_loadu_epi8(first_lanes(count), from);
    return (vec_ints)(dtype == SP_INT8 ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

INLINE void store_integers(sp_dtype dtype, void *to, vec_ints values, int64_t count)
{
    if (dtype == SP_INT16)
        _mm256_mask_storeu_epi16(to, first_lanes(count), _mm512_cvtepi32_epi16((__m512i)values));
    else
        _mm_mask_storeu_epi8(to, first_lanes(count), _mm512_cvtepi32_epi8((__m512i)values));
}
#else
INLINE vec_ints load_integers(sp_dtype dtype, const void *from, int64_t count)
{
#ifdef __AVX2__
    if (count >= LANES && dtype == SP_INT16)
        return (vec_ints)_mm256_cvtepi16_epi32(_mm_loadu_si128(from));
    if (count >= LANES && dtype == SP_INT8)
        return (vec_ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
    if (count >= LANES)
        return (vec_ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
#endif
    vec_ints values = {0};
    for (int i = 0; i < LANES && i < count; i++)
        values[i] = dtype == SP_INT16  ? ((const int16_t *)from)[i]
                    : dtype == SP_INT8 ? ((const int8_t *)from)[i]
                                       : ((const uint8_t *)from)[i];
    return values;
}

INLINE void store_integers(sp_dtype dtype, void *to, vec_ints values, int64_t count)
{
    typedef uint16_t vec_words __attribute__((vector_size(VECTOR_BYTES / 2)));
    typedef uint8_t vec_bytes __attribute__((vector_size(VECTOR_BYTES / 4)));
    vec_words words = __builtin_convertvector(values, vec_words);
    vec_bytes bytes = __builtin_convertvector(words, vec_bytes);
    if (dtype == SP_INT16)
        memcpy(to, &words, count < LANES ? (size_t)count * sizeof(int16_t) : sizeof words);
    else if (count >= LANES)
        memcpy(to, &bytes, sizeof bytes);
    else
        memcpy(to, &bytes, (size_t)count);
}
#endif

INLINE vec to_floats(vec_ints values)
{
    return __builtin_convertvector(values, vec);
}

/* It truncates. */
INLINE vec_ints to_integers(vec values)
{
    return __builtin_convertvector(values, vec_ints);
}

/* The elements may be float32 too. */
INLINE vec load_as_floats(sp_dtype dtype, const void *from, int64_t count)
{
    return dtype == SP_FLOAT32 ? load_first(from, count, splat(0))
                               : to_floats(load_integers(dtype, from, count));
}

/* As a cast node does it. */
INLINE void store_as_bytes(sp_dtype dtype, void *to, vec values, int64_t count)
{
    float low = dtype == SP_INT8 ? INT8_MIN : 0;
    vec within = blend(is_nan(values), splat(0), clamp(values, low, low + UINT8_MAX));
    store_integers(SP_UINT8, to, to_integers(within), count);
}

/* The clamp is far outside every type that a node quantizes to. */
INLINE vec round_to_even(vec x)
{
    return clamp(x, -0x1p21F, 0x1p21F) + ROUNDER - ROUNDER;
}

INLINE vec round_away(vec x)
{
    vec size = magnitude(x), even = round_to_even(size);
    return with_sign_of(blend((vec_bits)(size - even == 0.5F), even + 1, even), x);
}

#endif
