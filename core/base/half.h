/* IEEE 754 binary16, which C11 lacks. */
#ifndef SP_HALF_H
#define SP_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { SP_HALF_SIGN = 0x8000, SP_HALF_INFINITY = 0x7c00, SP_HALF_NAN = 0x7e00 };

static inline float sp_half_to_float(uint16_t half)
{
    uint32_t magnitude = half & (SP_HALF_SIGN - 1U);
    float value;
    if (magnitude < 0x400) {
        value = (float)magnitude * 0x1p-24F;
    } else {
        uint32_t rebias = magnitude >= SP_HALF_INFINITY ? 255 - 31 : 127 - 15;
        uint32_t bits = (magnitude << 13) + (rebias << 23);
        memcpy(&value, &bits, sizeof value);
    }
    return half & SP_HALF_SIGN ? -value : value;
}

/* Takes a double so that no value is rounded twice on its way here. */
static inline uint16_t sp_half_from_double(double value)
{
    unsigned sign = signbit(value) ? SP_HALF_SIGN : 0;
    double magnitude = fabs(value);
    if (!(magnitude < 65520)) /* halfway from the largest half to 2^16 */
        return (uint16_t)(sign | (isnan(value) ? SP_HALF_NAN : SP_HALF_INFINITY));
    uint64_t bits;
    if (magnitude < 0x1p-14) {
        /* The sum's last place is 2^-24, a subnormal half's, so the addition does the rounding. */
        magnitude += 0x1p28;
        memcpy(&bits, &magnitude, sizeof bits);
        return (uint16_t)(sign | (bits & 0x7ff));
    }
    memcpy(&bits, &magnitude, sizeof bits);
    bits += ((uint64_t)1 << 41) - 1 + ((bits >> 42) & 1); /* to nearest, ties to even */
    return (uint16_t)(sign | ((bits >> 42) - ((1023 - 15) << 10)));
}

#endif
