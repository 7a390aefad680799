/* float32 to and from uint8, in loops that compilers vectorise. */
#include "core/kernels/vector.h"

static void from_bytes(float *restrict to, const uint8_t *restrict from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void to_bytes(uint8_t *restrict to, const float *restrict from, int64_t count)
{
    enum { AT_ONCE = 4 * LANES };
    lane rounded[AT_ONCE];
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        int64_t size = count - done < AT_ONCE ? count - done : AT_ONCE;
        const lane *in = from + done;
        if (size < AT_ONCE)
            in = memcpy(memset(rounded, 0, sizeof rounded), in, (size_t)size * sizeof(lane));
        /* Adding 2^23 rounds to a whole number, and leaves it in the lowest bits. */
        UNROLL
        for (int64_t i = 0; i < AT_ONCE; i += LANES)
            store(rounded + i, minimum(maximum(load(in + i), splat(0)), splat(255)) + 0x1p23F);
        uint32_t bits[AT_ONCE];
        uint8_t bytes[AT_ONCE];
        memcpy(bits, rounded, sizeof bits);
        for (int64_t i = 0; i < AT_ONCE; i++)
            bytes[i] = (uint8_t)bits[i];
        if (size == AT_ONCE)
            memcpy(to + done, bytes, AT_ONCE);
        else
            memcpy(to + done, bytes, (size_t)size);
    }
}
