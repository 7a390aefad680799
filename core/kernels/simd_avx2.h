/* AVX2 with FMA and F16C: 16 registers of 32 bytes. */
#include <immintrin.h>

#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16
#define X86_OP(name) GLUE(GLUE(_mm256_, name), X86_SUFFIX)

#if LANE_KIND == 'f'
#define NATIVE_FMA(a, b, c) X86_OP(fmadd)(a, b, c)
#define NATIVE_SQRT(a) X86_OP(sqrt)(a)
#define NATIVE_MAX(a, b) X86_OP(max)(a, b)
#define NATIVE_MIN(a, b) X86_OP(min)(a, b)
#elif LANE_BITS < 64
#define NATIVE_MAX(a, b) X86_OP(max)((__m256i)(a), (__m256i)(b))
#define NATIVE_MIN(a, b) X86_OP(min)((__m256i)(a), (__m256i)(b))
#endif

#if LANE_KIND == 'f' && LANE_BITS == 32
#define NATIVE_FROM_HALF(from) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from)))
#define NATIVE_TO_HALF(to, v) _mm_storeu_si128((__m128i *)(to), _mm256_cvtps_ph(v, 0))
#endif
