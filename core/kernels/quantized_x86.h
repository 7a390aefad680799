/* The instructions of quantized_vector.h on SSE2, AVX2 and AVX-512. */
#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
typedef __m512i native;
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
typedef __m256i native;
#else
#define X86(name) _mm_##name
typedef __m128i native;
#endif

#define TAKES_SIGNED_BYTES 0
#define IN_VECTOR_REGISTER(value) __asm__("" : "+v"(value))

/* GCC 12 copies the sum to another register around each of these intrinsics, and then spills. */
#if defined(__AVX512VNNI__)
#define HAS_BYTE_STEPS 1
#define VNNI(name, sum, a, b) __asm__(name " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__AVXVNNI__)
#define HAS_BYTE_STEPS 1
#define VNNI(name, sum, a, b) __asm__("%{vex%} " name " %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#else
#define HAS_BYTE_STEPS 0
#endif

#if HAS_BYTE_STEPS
INLINE vec dot_bytes(vec sum, vec inputs, vec weights)
{
    VNNI("vpdpbusd", sum, inputs, weights);
    return sum;
}
#endif

INLINE vec dot_words(vec sum, vec inputs, vec weights)
{
#if HAS_BYTE_STEPS
    VNNI("vpdpwssd", sum, inputs, weights);
#else
    sum = add(sum, (vec)X86(madd_epi16)((native)inputs, (native)weights));
    IN_VECTOR_REGISTER(sum); /* keeps the compiler from putting off the additions */
#endif
    return sum;
}

INLINE vec zip_bytes(vec a, vec b, bool high)
{
    return (vec)(high ? X86(unpackhi_epi8)((native)a, (native)b)
                      : X86(unpacklo_epi8)((native)a, (native)b));
}

INLINE vec zip_words(vec a, vec b, bool high)
{
    return (vec)(high ? X86(unpackhi_epi16)((native)a, (native)b)
                      : X86(unpacklo_epi16)((native)a, (native)b));
}

/* Interleaves the 16-byte parts of two whole vectors. */
INLINE void zip_parts(vec *a, vec *b)
{
    native first = (native)*a, second = (native)*b;
#if VECTOR_BYTES == 64
    *a = (vec)_mm512_permutex2var_epi64(first, (native)(vec_pairs){0, 1, 8, 9, 2, 3, 10, 11},
                                        second);
    *b = (vec)_mm512_permutex2var_epi64(first, (native)(vec_pairs){4, 5, 12, 13, 6, 7, 14, 15},
                                        second);
#elif VECTOR_BYTES == 32
    *a = (vec)_mm256_permute2x128_si256(first, second, 0x20);
    *b = (vec)_mm256_permute2x128_si256(first, second, 0x31);
#else
    *a = (vec)first;
    *b = (vec)second;
#endif
}

INLINE void unshuffle_block(vec block[SP_BLOCK_VECTORS], int terms)
{
    if (terms == SP_BYTE_TERMS) {
        zip_parts(&block[0], &block[2]);
        zip_parts(&block[1], &block[3]);
    }
    zip_parts(&block[0], &block[1]);
    zip_parts(&block[2], &block[3]);
}

INLINE vec multiply_high(vec values, vec multipliers, const vec_pairs addends[2])
{
    vec_pairs even = (vec_pairs)X86(mul_epu32)((native)values, (native)multipliers) + addends[0];
    vec_pairs odd = (vec_pairs)X86(mul_epu32)((native)((vec_pairs)values >> 32),
                                              (native)((vec_pairs)multipliers >> 32)) +
                    addends[1];
#if VECTOR_BYTES == 64
    return (vec)_mm512_mask_shuffle_epi32((native)odd, 0x5555, (native)even, _MM_PERM_DDBB);
#elif VECTOR_BYTES == 32
    return (vec)_mm256_blend_epi32((native)odd, (native)(even >> 32), 0x55);
#else
    return (vec)(even >> 32 | (odd & ~(uint64_t)UINT32_MAX));
#endif
}

INLINE vec round_to_even(vec_float value)
{
    return (vec)X86(cvtps_epi32)(value);
}

INLINE vec_float fused_multiply_add(vec_float a, vec_float b, vec_float sum)
{
#ifdef __FMA__
    return X86(fmadd_ps)(a, b, sum);
#else
    for (int i = 0; i < LANES; i++)
        sum[i] = __builtin_fmaf(a[i], b[i], sum[i]);
    return sum;
#endif
}

INLINE vec load_words(const int16_t *from)
{
#if VECTOR_BYTES == 64
    return (vec)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)from));
#elif VECTOR_BYTES == 32
    return (vec)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)from));
#else
    vec words = (vec)_mm_loadl_epi64((const void *)from);
    return zip_words(words, words, false) >> 16;
#endif
}

INLINE vec narrow_block(const vec block[SP_BLOCK_VECTORS], byte_format format, bool is_shuffled)
{
    native low = X86(packs_epi32)((native)block[0], (native)block[1]);
    native high = X86(packs_epi32)((native)block[2], (native)block[3]);
    native bytes = X86(packus_epi16)(X86(adds_epi16)(low, (native)format.zero_point),
                                     X86(adds_epi16)(high, (native)format.zero_point));
    bytes = X86(min_epu8)(X86(max_epu8)(bytes, (native)format.low), (native)format.high);
    bytes = (native)((vec_bytes)bytes ^ format.flip);
    if (is_shuffled)
        return (vec)bytes;
        /* Each 16 bytes were packed on their own. */
#if VECTOR_BYTES == 64
    const vec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    bytes = _mm512_permutexvar_epi32((native)order, bytes);
#elif VECTOR_BYTES == 32
    bytes = _mm256_permutevar8x32_epi32(bytes, (native)(vec){0, 4, 1, 5, 2, 6, 3, 7});
#endif
    return (vec)bytes;
}
