/* `lane` and `vec` for one build of the kernels. The Makefile sets LANE_KIND ('f', 'i' or 'u') and
 * LANE_BITS, and the compiler's target picks the instruction set. Arithmetic uses the vector
 * extension of GCC and Clang; a simd_*.h adds the few instructions that it cannot spell. */
#ifndef SP_VECTOR_H
#define SP_VECTOR_H

#include "core/kernels/kernels.h"

#include <string.h>

#define GLUE_EXPANDED(a, b) a##b
#define GLUE(a, b) GLUE_EXPANDED(a, b)

/* Register tiles are arrays with constant bounds. They stay in registers only when every function
 * that sees them is inlined and every loop over them unrolled. */
#define INLINE static inline __attribute__((always_inline))
#ifdef SANITIZED
#define UNROLL /* instrumenting the unrolled loops takes a compiler minutes */
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 24")
#endif

/* Emits nothing. It hides how a pointer came about, so that the compiler steps it along instead of
 * working out every address ahead and spilling them all. */
#define IN_REGISTER(pointer) __asm__("" : "+r"(pointer))

typedef GLUE(GLUE(uint, LANE_BITS), _t) lane_bits;
#if LANE_KIND == 'f' && LANE_BITS == 32
typedef float lane;
#define X86_SUFFIX _ps
#elif LANE_KIND == 'f'
typedef double lane;
#define X86_SUFFIX _pd
#elif LANE_KIND == 'i'
typedef GLUE(GLUE(int, LANE_BITS), _t) lane;
#define X86_SUFFIX GLUE(_epi, LANE_BITS)
#else
typedef lane_bits lane;
#define X86_SUFFIX GLUE(_epu, LANE_BITS)
#endif

#if defined(__AVX512F__)
#include "core/kernels/simd_avx512.h"
#elif defined(__AVX2__)
#include "core/kernels/simd_avx2.h"
#else
#include "core/kernels/simd_baseline.h"
#endif

#define LANES ((int64_t)(VECTOR_BYTES / sizeof(lane)))

typedef lane vec __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_bits vec_bits __attribute__((vector_size(VECTOR_BYTES)));
typedef vec unaligned_vec __attribute__((aligned(sizeof(lane))));

INLINE vec load(const lane *from)
{
    return *(const unaligned_vec *)from;
}

/* For a value with several uses, which a compiler would otherwise load anew for each. */
INLINE vec load_once(const lane *from)
{
    return *(const volatile unaligned_vec *)from;
}

INLINE void store(lane *to, vec value)
{
    *(unaligned_vec *)to = value;
}

/* Loads the first `count` lanes, or all if there are fewer, and takes the others from `rest`. */
INLINE vec load_first(const lane *from, int64_t count, vec rest)
{
    if (__builtin_expect(count >= LANES, 1))
        return load(from);
#ifdef NATIVE_LOAD_SOME
    return (vec)NATIVE_LOAD_SOME(from, count * LANE_BITS / 8, rest);
#else
    memcpy(&rest, from, (size_t)count * sizeof(lane));
    return rest;
#endif
}

/* Stores the first `count` lanes, or all if there are fewer. */
INLINE void store_some(lane *to, vec value, int64_t count)
{
    if (__builtin_expect(count >= LANES, 1)) {
        store(to, value);
        return;
    }
#ifdef NATIVE_STORE_SOME
    NATIVE_STORE_SOME(to, count * LANE_BITS / 8, value);
#else
    lane lanes[LANES];
    store(lanes, value);
    const lane *from = lanes;
    UNROLL
    for (int64_t part = LANES / 2; part > 0; part /= 2) {
        if (count & part) {
            memcpy(to, from, (size_t)part * sizeof(lane));
            to += part;
            from += part;
        }
    }
#endif
}

INLINE vec splat(lane value)
{
    return value - (vec){0}; /* subtracting zero, unlike adding it, keeps -0 and costs nothing */
}

INLINE vec splat_scalar(sp_scalar value)
{
    return splat(LANE_KIND == 'f' ? (lane)value.f : (lane)value.i);
}

INLINE vec blend(vec_bits mask, vec yes, vec no)
{
    return (vec)((mask & (vec_bits)yes) | (~mask & (vec_bits)no));
}

INLINE vec_bits is_nan(vec value)
{
#if LANE_KIND == 'f'
    return (vec_bits)(value != value); /* NOLINT(misc-redundant-expression) */
#else
    return (vec_bits)value & 0;
#endif
}

/* For floats. */
INLINE vec magnitude(vec value)
{
    return (vec)((vec_bits)value & ((lane_bits)-1 >> 1));
}

INLINE bool any_lane(vec_bits mask)
{
    uint64_t words[VECTOR_BYTES / 8], any = 0;
    memcpy(words, &mask, sizeof words);
    UNROLL
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        any |= words[i];
    return any != 0;
}

/* Both return `best` if either operand is NaN. */
INLINE vec maximum(vec value, vec best)
{
#ifdef NATIVE_MAX
    return (vec)NATIVE_MAX(value, best);
#else
    return blend((vec_bits)(value > best), value, best);
#endif
}

INLINE vec minimum(vec value, vec best)
{
#ifdef NATIVE_MIN
    return (vec)NATIVE_MIN(value, best);
#else
    return blend((vec_bits)(value < best), value, best);
#endif
}

/* Integers wrap. */
INLINE vec add(vec a, vec b)
{
    return LANE_KIND == 'f' ? a + b : (vec)((vec_bits)a + (vec_bits)b);
}

INLINE vec subtract(vec a, vec b)
{
    return LANE_KIND == 'f' ? a - b : (vec)((vec_bits)a - (vec_bits)b);
}

INLINE vec multiply_add(vec a, vec b, vec sum)
{
#ifdef NATIVE_FMA
    return NATIVE_FMA(a, b, sum);
#else
    return a * b + sum;
#endif
}

/* Moves the start `at` of a piece of `size` back, if needed, so that the piece ends within `total`.
 * Computing a few elements twice is cheaper than a masked or scalar tail. */
INLINE int64_t clamp_start(int64_t at, int64_t size, int64_t total)
{
    return at + size <= total ? at : total - size;
}

INLINE lane *grid_at(sp_grid grid, int64_t row, int64_t cell)
{
    return (lane *)grid.data + row * grid.row + cell * grid.cell;
}

#endif
