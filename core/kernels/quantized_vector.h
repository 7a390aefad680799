/* The vectors of the quantized kernels, whose lane is an int32. A quantized_*.h for the CPU adds
 * the instructions that the vector extension cannot spell:
 *
 *     dot_words(), dot_bytes()     add the products within each lane to a sum
 *     zip_words(), zip_bytes()     interleave the low or high halves of each 16 bytes
 *     unshuffle_block()            puts columns that were made by zipping back in order
 *     multiply_high()              the upper half of an unsigned product plus a 64-bit addend
 *     round_to_even(), fused_multiply_add(), load_words()
 *     narrow_block()               saturates to bytes, adds an offset and clamps; it can also undo
 * the order that zipping bytes and then words has left IN_VECTOR_REGISTER()         emits nothing,
 * and keeps a compiler from loading a value twice */
#ifndef SP_QUANTIZED_VECTOR_H
#define SP_QUANTIZED_VECTOR_H

#include "core/kernels/quantized.h"
#include "core/kernels/vector.h"

#define BLOCK (SP_BLOCK_VECTORS * LANES)

typedef float vec_float __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vec_pairs __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vec_words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vec_bytes __attribute__((vector_size(VECTOR_BYTES)));

/* Loads elements of any type, from any address. */
INLINE vec load_any(const void *from)
{
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE vec_float to_floats(vec value)
{
    return __builtin_convertvector(value, vec_float);
}

/* An int8 output is narrowed as if it were uint8, and then has its sign bit inverted. */
typedef struct byte_format {
    vec_words zero_point;
    vec_bytes low, high, flip;
} byte_format;

INLINE byte_format byte_format_of(const sp_output_format *output)
{
    int flip = output->is_signed ? SP_SIGN_BIT : 0;
    return (byte_format){(int16_t)(output->zero_point + flip) + (vec_words){0},
                         (uint8_t)(output->clamp.low ^ flip) + (vec_bytes){0},
                         (uint8_t)(output->clamp.high ^ flip) + (vec_bytes){0},
                         (uint8_t)flip + (vec_bytes){0}};
}

#ifdef __SSE2__
#include "core/kernels/quantized_x86.h"
#else
#include "core/kernels/quantized_portable.h"
#endif

INLINE vec dot(int terms, vec sum, vec inputs, vec weights)
{
#if HAS_BYTE_STEPS
    if (terms == SP_BYTE_TERMS)
        return dot_bytes(sum, inputs, weights);
#endif
    (void)terms;
    return dot_words(sum, inputs, weights);
}

__attribute__((noinline, unused)) static void store_odd_bytes(char *to, vec value, int64_t count)
{
    memcpy(to, &value, (size_t)count);
}

/* Stores the first `count` bytes, from 1 to all of them. */
INLINE void store_bytes(char *to, vec value, int64_t count)
{
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi8(to, UINT64_MAX >> (VECTOR_BYTES - count), (__m512i)value);
#else
    if (count == VECTOR_BYTES)
        memcpy(to, &value, VECTOR_BYTES);
    else if (count == VECTOR_BYTES / 2)
        memcpy(to, &value, VECTOR_BYTES / 2);
    else
        store_odd_bytes(to, value, count);
#endif
}

/* Stores the outputs of the first `count` values of R, in any format. */
INLINE void store_outputs(const sp_output_format *output, char *to, vec rounded, int64_t count)
{
    if (output->size == 1) {
        const vec block[SP_BLOCK_VECTORS] = {rounded, rounded, rounded, rounded};
        store_bytes(to, narrow_block(block, byte_format_of(output), false), count);
        return;
    }
    /* Wider outputs have no zero point. */
    vec clamped =
        minimum(maximum(rounded, splat((lane)output->clamp.low)), splat((lane)output->clamp.high));
    if (output->size == sizeof(int16_t)) {
        typedef int16_t words __attribute__((vector_size(VECTOR_BYTES / 2)));
        words narrowed = __builtin_convertvector(clamped, words);
        memcpy(&clamped, &narrowed, sizeof narrowed);
    }
    store_bytes(to, clamped, count * output->size);
}

#endif
