/* Puts the inputs and weights of a quantized sum in the form of its steps. */
#include "core/kernels/quantized_vector.h"

static void flip_bytes(char *bytes, int64_t count)
{
    int64_t i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES) {
        vec_bytes flipped = (vec_bytes)load_any(bytes + i) ^ SP_SIGN_BIT;
        memcpy(bytes + i, &flipped, sizeof flipped);
    }
    for (; i < count; i++)
        bytes[i] = (char)(bytes[i] ^ SP_SIGN_BIT);
}

static void widen_bytes(int16_t *restrict to, const char *restrict from, int64_t count,
                        bool is_signed, int32_t zero_point)
{
    uint8_t flip = is_signed ? SP_SIGN_BIT : 0;
    for (int64_t i = 0; i < count; i++)
        to[i] = (int16_t)((uint8_t)(from[i] ^ flip) - flip - zero_point);
}

INLINE void pack_term_by_step(const sp_term_weights *t, int64_t step)
{
    const uint8_t *restrict filter = t->filter;
    const int32_t *restrict zero_points = t->zero_points;
    lane_bits *restrict packed = (lane_bits *)t->packed, *restrict totals = (lane_bits *)t->totals;
    int bits = LANE_BITS / t->terms, shift = bits * t->term, flip = t->is_signed ? SP_SIGN_BIT : 0;
    for (int64_t i = 0, count = t->count; i < count; i++) {
        lane_bits weight = (lane_bits)((filter[i * step] ^ flip) - flip - zero_points[i]);
        packed[i] |= (weight & ((1U << bits) - 1)) << shift;
        totals[i] += weight;
    }
}

/* Steps of bytes are used only if subtracting the zero point at most inverts the sign bit. */
INLINE void pack_whole_step(const sp_term_weights *t)
{
    lane_bits *restrict packed = (lane_bits *)t->packed, *restrict totals = (lane_bits *)t->totals;
    const char *filter = t->filter;
    const int64_t count = t->count, step = t->step;
    for (int64_t i = 0; i < count; i++)
        memcpy(packed + i, filter + i * step, sizeof *packed);
    const lane_bits flip = t->is_signed ? 0 : 0x01010101U * SP_SIGN_BIT;
    for (int64_t i = 0; i < count; i++) {
        packed[i] ^= flip;
        UNROLL
        for (int term = 0; term < SP_BYTE_TERMS; term++)
            totals[i] += (lane_bits)((lane)(packed[i] << 8 * term) >> 24);
    }
}

static void pack_term(const sp_term_weights *term)
{
    if (term->is_whole_step)
        pack_whole_step(term);
    else if (term->step == 1)
        pack_term_by_step(term, 1);
    else
        pack_term_by_step(term, term->step);
}
