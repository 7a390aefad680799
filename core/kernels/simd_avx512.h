/* AVX-512 F, BW, DQ and VL: 32 registers of 64 bytes. */
#include <immintrin.h>

#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32
#define X86_OP(name) GLUE(GLUE(_mm512_, name), X86_SUFFIX)

/* Each takes fewer than 64 bytes. */
#define FIRST_BYTES(bytes) (((uint64_t)1 << (bytes)) - 1)
#define NATIVE_LOAD_SOME(from, bytes, rest)                                                        \
    _mm512_mask_loadu_epi8((__m512i)(rest), FIRST_BYTES(bytes), from)
#define NATIVE_STORE_SOME(to, bytes, v)                                                            \
    _mm512_mask_storeu_epi8(to, FIRST_BYTES(bytes), (__m512i)(v))

#define EVEN_LANES (UINT64_MAX / ((1U << LANE_BITS / 8) + 1)) /* as a mask of bytes */
#define NATIVE_STORE_EVEN(to, v) _mm512_mask_storeu_epi8(to, EVEN_LANES, (__m512i)(v))

#if LANE_KIND == 'f'
#define NATIVE_FMA(a, b, c) X86_OP(fmadd)(a, b, c)
#define NATIVE_SQRT(a) X86_OP(sqrt)(a)
#define NATIVE_MAX(a, b) X86_OP(max)(a, b)
#define NATIVE_MIN(a, b) X86_OP(min)(a, b)
#else
#define NATIVE_MAX(a, b) X86_OP(max)((__m512i)(a), (__m512i)(b))
#define NATIVE_MIN(a, b) X86_OP(min)((__m512i)(a), (__m512i)(b))
#endif

#if LANE_KIND == 'f' && LANE_BITS == 32
#define NATIVE_FROM_HALF(from) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(from)))
#define NATIVE_TO_HALF(to, v) _mm256_storeu_si256((__m256i *)(to), _mm512_cvtps_ph(v, 0))
#endif
