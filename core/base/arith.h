/* Integer helpers for sizes. */
#ifndef SP_ARITH_H
#define SP_ARITH_H

#include <stdint.h>

/* No size may reach this. The headroom keeps byte counts and sums of a few sizes in range. */
#define SP_SIZE_LIMIT ((int64_t)1 << 56)

static inline int64_t sp_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t sp_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t sp_clamp(int64_t value, int64_t low, int64_t high)
{
    return sp_min(sp_max(value, low), high);
}

/* a x b for a, b >= 0, sticking at SP_SIZE_LIMIT so that a chain of them needs one check. */
static inline int64_t sp_times(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? SP_SIZE_LIMIT : sp_min(product, SP_SIZE_LIMIT);
}

/* These take any a and b > 0. */
static inline int64_t sp_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t sp_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

static inline int64_t sp_mod(int64_t a, int64_t b)
{
    return a - sp_floor_div(a, b) * b;
}

/* a x b modulo m, for a, b >= 0. */
static inline int64_t sp_times_mod(int64_t a, int64_t b, int64_t m)
{
    return (int64_t)((__int128)a * b % m);
}

static inline int64_t sp_round_up(int64_t a, int64_t b)
{
    return sp_ceil_div(a, b) * b;
}

static inline int64_t sp_gcd(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
