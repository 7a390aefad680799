/* The instructions of quantized_vector.h in 16 bytes, for Arm and for any other CPU. */
#define TAKES_SIGNED_BYTES 1
#define IN_VECTOR_REGISTER(value) (void)(value)

#ifdef __ARM_FEATURE_DOTPROD
#define HAS_BYTE_STEPS 1

INLINE vec dot_bytes(vec sum, vec inputs, vec weights)
{
    return vdotq_s32(sum, (int8x16_t)inputs, (int8x16_t)weights);
}
#else
#define HAS_BYTE_STEPS 0
#endif

INLINE vec dot_words(vec sum, vec inputs, vec weights)
{
    vec_words a = (vec_words)inputs, b = (vec_words)weights;
#ifdef __aarch64__
    vec pairs = vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
    vec pairs = {0};
    UNROLL
    for (int i = 0; i < 2 * LANES; i++)
        pairs[i / 2] += a[i] * b[i];
#endif
    return add(sum, pairs);
}

INLINE vec zip_bytes(vec a, vec b, bool high)
{
#ifdef __aarch64__
    return (vec)(high ? vzip2q_u8((vec_bytes)a, (vec_bytes)b)
                      : vzip1q_u8((vec_bytes)a, (vec_bytes)b));
#else
    vec_bytes zipped = {0};
    UNROLL
    for (int i = 0; i < 4 * LANES; i++)
        zipped[i] = ((vec_bytes)(i % 2 ? b : a))[i / 2 + 2 * LANES * high];
    return (vec)zipped;
#endif
}

INLINE vec zip_words(vec a, vec b, bool high)
{
#ifdef __aarch64__
    return (vec)(high ? vzip2q_s16((vec_words)a, (vec_words)b)
                      : vzip1q_s16((vec_words)a, (vec_words)b));
#else
    vec_words zipped = {0};
    UNROLL
    for (int i = 0; i < 2 * LANES; i++)
        zipped[i] = ((vec_words)(i % 2 ? b : a))[i / 2 + LANES * high];
    return (vec)zipped;
#endif
}

/* Zipping 16-byte vectors keeps the columns in order. */
INLINE void unshuffle_block(const vec block[SP_BLOCK_VECTORS], int terms)
{
    (void)block;
    (void)terms;
}

INLINE vec multiply_high(vec values, vec multipliers, const vec_pairs addends[2])
{
#ifdef __aarch64__
    vec_pairs a = (vec_pairs)values, b = (vec_pairs)multipliers;
    vec_pairs even = vmlal_u32(addends[0], vmovn_u64(a), vmovn_u64(b));
    vec_pairs odd = vmlal_u32(addends[1], vshrn_n_u64(a, 32), vshrn_n_u64(b, 32));
    return vtrn2q_s32((vec)even, (vec)odd);
#else
    UNROLL
    for (int i = 0; i < LANES; i++) {
        uint64_t product = (uint64_t)(lane_bits)values[i] * (lane_bits)multipliers[i];
        values[i] = (lane)((product + addends[i % 2][i / 2]) >> 32);
    }
    return values;
#endif
}

INLINE vec round_to_even(vec_float value)
{
#ifdef __aarch64__
    return vcvtnq_s32_f32(value);
#else
    UNROLL
    for (int i = 0; i < LANES; i++)
        value[i] = __builtin_nearbyintf(value[i]);
    return __builtin_convertvector(value, vec);
#endif
}

INLINE vec_float fused_multiply_add(vec_float a, vec_float b, vec_float sum)
{
    UNROLL
    for (int i = 0; i < LANES; i++)
        sum[i] = __builtin_fmaf(a[i], b[i], sum[i]);
    return sum;
}

INLINE vec load_words(const int16_t *from)
{
    return (vec){from[0], from[1], from[2], from[3]};
}

INLINE vec narrow_block(const vec block[SP_BLOCK_VECTORS], byte_format format, bool is_shuffled)
{
    (void)is_shuffled;
#ifdef __aarch64__
    vec_words low = vqmovn_high_s32(vqmovn_s32(block[0]), block[1]);
    vec_words high = vqmovn_high_s32(vqmovn_s32(block[2]), block[3]);
    vec_bytes bytes = vqmovun_high_s16(vqmovun_s16(vqaddq_s16(low, format.zero_point)),
                                       vqaddq_s16(high, format.zero_point));
    bytes = vminq_u8(vmaxq_u8(bytes, format.low), format.high);
#else
    vec_bytes bytes = {0};
    UNROLL
    for (int i = 0; i < BLOCK; i++) {
        int64_t value = (int64_t)block[i / LANES][i % LANES] + format.zero_point[0];
        value = value > format.low[0] ? value : format.low[0];
        bytes[i] = value < format.high[0] ? (uint8_t)value : format.high[0];
    }
#endif
    return (vec)(bytes ^ format.flip);
}
