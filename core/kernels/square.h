/* Transposes a square of whole vectors in registers. */
#ifndef SP_SQUARE_H
#define SP_SQUARE_H

#include "core/kernels/vector.h"

/* These interleave `n` lanes of two vectors, from lane `i` on. */
#define WEAVE_1(i) (i), (i) + LANES
#define WEAVE_2(i) WEAVE_1(i), WEAVE_1((i) + 1)
#define WEAVE_4(i) WEAVE_2(i), WEAVE_2((i) + 2)
#define WEAVE_8(i) WEAVE_4(i), WEAVE_4((i) + 4)

#if VECTOR_BYTES * 8 / LANE_BITS == 16
#define WEAVE_HALF WEAVE_8
#elif VECTOR_BYTES * 8 / LANE_BITS == 8
#define WEAVE_HALF WEAVE_4
#else
#define WEAVE_HALF WEAVE_2
#endif

#ifdef __clang__
#define WEAVE(a, b, first) __builtin_shufflevector(a, b, WEAVE_HALF(first))
#else
#define WEAVE(a, b, first) __builtin_shuffle(a, b, (vec_bits){WEAVE_HALF(first)})
#endif

/* For vectors of 4, 8 or 16 lanes. */
INLINE void transpose_vectors(vec rows[LANES])
{
    vec woven[LANES];
    UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        UNROLL
        for (int64_t i = 0; i < LANES / 2; i++) {
            woven[2 * i] = WEAVE(rows[i], rows[i + LANES / 2], 0);
            woven[2 * i + 1] = WEAVE(rows[i], rows[i + LANES / 2], LANES / 2);
        }
        UNROLL
        for (int64_t i = 0; i < LANES; i++)
            rows[i] = woven[i];
    }
}

#endif
