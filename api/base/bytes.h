/* Vectors of bytes, for searching text. */
#ifndef API_BASE_BYTES_H
#define API_BASE_BYTES_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Compiles a function for several instruction sets, of which the loader picks the best. */
#ifdef HAS_AVX_KERNELS
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

enum { VECTOR_BYTES = 16 };

typedef unsigned char byte_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t word_vector __attribute__((vector_size(VECTOR_BYTES)));

static inline byte_vector bytes_load(const char *at)
{
    byte_vector bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Turns the result of a comparison into a bit for each byte, the first in the lowest. */
static inline uint64_t bytes_mask(byte_vector compared)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)compared);
#else
    word_vector gathered =
        ((word_vector)compared & 0x0101010101010101U) * 0x0102040810204080U >> 56;
    return gathered[0] | gathered[1] << 8;
#endif
}

#endif
