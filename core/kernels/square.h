/* Moves lanes between whole vectors in registers, as in transposing a square of them. */
#ifndef SP_SQUARE_H
#define SP_SQUARE_H

#include "core/kernels/vector.h"

/* Each lists f(i) for so many numbers, from `i` on. */
#define LIST_1(f, i) f(i)
#define LIST_2(f, i) LIST_1(f, i), LIST_1(f, (i) + 1)
#define LIST_4(f, i) LIST_2(f, i), LIST_2(f, (i) + 2)
#define LIST_8(f, i) LIST_4(f, i), LIST_4(f, (i) + 4)
#define LIST_16(f, i) LIST_8(f, i), LIST_8(f, (i) + 8)
#define LIST_32(f, i) LIST_16(f, i), LIST_16(f, (i) + 16)

#if VECTOR_BYTES * 8 / LANE_BITS == 64
#define LIST_HALF LIST_32
#elif VECTOR_BYTES * 8 / LANE_BITS == 32
#define LIST_HALF LIST_16
#elif VECTOR_BYTES * 8 / LANE_BITS == 16
#define LIST_HALF LIST_8
#elif VECTOR_BYTES * 8 / LANE_BITS == 8
#define LIST_HALF LIST_4
#elif VECTOR_BYTES * 8 / LANE_BITS == 4
#define LIST_HALF LIST_2
#else
#define LIST_HALF LIST_1
#endif

/* Takes a pair of lanes, numbered through both vectors, for each number from `first` on. */
#ifdef __clang__
#define PICK_PAIRS(a, b, pair, first) __builtin_shufflevector(a, b, LIST_HALF(pair, first))
#else
#define PICK_PAIRS(a, b, pair, first) __builtin_shuffle(a, b, (vec_bits){LIST_HALF(pair, first)})
#endif

#define WOVEN_PAIR(i) (i), (i) + LANES
#define EVEN_PAIR(i) 4 * (i), 4 * (i) + 2
#define SPACED_PAIR(i) 4 * (i) + (4 * (i) >= LANES), 4 * (i) + 2 + (4 * (i) + 2 >= LANES)

/* Interleaves half of each vector, from lane `first` on. */
#define WEAVE(a, b, first) PICK_PAIRS(a, b, WOVEN_PAIR, first)

/* Every other lane of `a`, and then of `b`. */
INLINE vec even_lanes(vec a, vec b)
{
    return PICK_PAIRS(a, b, EVEN_PAIR, 0);
}

/* These two take elements that lie 1 or 2 apart. The first reads nothing outside their span, and
 * the second writes nothing between them. */
INLINE vec load_spaced(const lane *from, int spacing)
{
    if (spacing == 1)
        return load_once(from);
    return PICK_PAIRS(load(from), load(from + LANES - 1), SPACED_PAIR, 0);
}

INLINE void store_spaced(lane *to, vec value, int spacing)
{
    if (spacing == 1) {
        store(to, value);
        return;
    }
#ifdef NATIVE_STORE_EVEN
    NATIVE_STORE_EVEN(to, WEAVE(value, value, 0));
    NATIVE_STORE_EVEN(to + LANES, WEAVE(value, value, LANES / 2));
#else
    UNROLL
    for (int64_t i = 0; i < LANES; i++)
        to[2 * i] = value[i];
#endif
}

#if VECTOR_BYTES * 8 / LANE_BITS <= 16
#define TRANSPOSES_VECTORS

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

#endif
