/* What every CPU of the architecture has: SSE2, NEON, or the compiler's own 16-byte vectors. */
#define VECTOR_BYTES 16

#if defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_REGISTERS 32
#if LANE_KIND == 'f'
#define NATIVE_FMA(a, b, c) GLUE(vfmaq_f, LANE_BITS)(c, a, b)
#define NATIVE_SQRT(a) GLUE(vsqrtq_f, LANE_BITS)(a)
#endif
#else
#define VECTOR_REGISTERS 16
#endif

#if defined(__SSE2__)
#include <emmintrin.h>
#define X86_OP(name) GLUE(GLUE(_mm_, name), X86_SUFFIX)
#if LANE_KIND == 'f'
#define NATIVE_SQRT(a) X86_OP(sqrt)(a)
#define NATIVE_MAX(a, b) X86_OP(max)(a, b)
#define NATIVE_MIN(a, b) X86_OP(min)(a, b)
#elif (LANE_KIND == 'u' && LANE_BITS == 8) || (LANE_KIND == 'i' && LANE_BITS == 16)
#define NATIVE_MAX(a, b) X86_OP(max)((__m128i)(a), (__m128i)(b))
#define NATIVE_MIN(a, b) X86_OP(min)((__m128i)(a), (__m128i)(b))
#endif
#endif
