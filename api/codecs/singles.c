/* Signs and numbers of decimals vary at random, so no branch here depends on them. Eight digits go
 * to a word, the first in its lowest byte. */
#include "singles.h"

#include <math.h>

#define IN_EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

enum { MOST_UNITS = 7, MOST_DECIMALS = 24, LONGEST_READ = 48 };

/* ---- Reading ---- */

/* Each step joins neighbouring groups of digits. */
static inline int64_t gather_digits(uint64_t ones)
{
    uint64_t twos = (ones * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    uint64_t fours = (twos * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return (int64_t)(fours * (10000ULL << 32 | 1) >> 32);
}

/* Word `number` of the `count` digits at `digits`, filled up with zeros. */
static inline uint64_t load_digits(const char *digits, int64_t count, int number)
{
    static const uint64_t masks[2 * MOST_DECIMALS / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    uint64_t word, mask;
    memcpy(&word, digits + 8 * number, sizeof word);
    memcpy(&mask, (const char *)masks + MOST_DECIMALS - count + 8 * number, sizeof mask);
    return (word ^ IN_EACH_BYTE('0')) & mask;
}

static inline uint64_t above_nine(uint64_t digits)
{
    return (digits | (digits + IN_EACH_BYTE(0x80 - 10))) & IN_EACH_BYTE(0x80);
}

/* A double brackets the number. If both ends round to one float, that is the nearest. */
static inline bool add_decimals(int64_t units, const char *digits, int64_t count, float *value_out)
{
    uint64_t first = load_digits(digits, count, 0), second = load_digits(digits, count, 1),
             rest = load_digits(digits, count, 2);
    int64_t decimals = gather_digits(first) * 100000000 + gather_digits(second);
    double low = (double)units + (double)decimals * 1e-16;
    double high = (double)units + (double)(decimals + (rest != 0)) * 1e-16;
    *value_out = (float)(low * (1 - 0x1p-50));
    return !(above_nine(first) | above_nine(second) | above_nine(rest)) &&
           *value_out == (float)(high * (1 + 0x1p-50));
}

static inline bool read_one(const char *at, const char *comma, float *value_out)
{
    static const float signs[] = {1, -1};
    at += *at == ' ';
    bool negative = *at == '-';
    const char *first = at += negative;
    int64_t units = 0;
    for (; is_digit(*at) && at < first + MOST_UNITS; at++)
        units = 10 * units + (*at - '0');
    int64_t decimals = comma - at - 1;
    float value = (float)units;
    if (at == first || (at > first + 1 && *first == '0') ||
        (at < comma && (*at != '.' || decimals < 1 || decimals > MOST_DECIMALS ||
                        !add_decimals(units, at + 1, decimals, &value))))
        return false;
    *value_out = value * signs[negative];
    return true;
}

int64_t singles_read(const char **at, const char *end, float *values_out, int64_t count)
{
    const char *next = *at;
    int64_t done = 0;
    /* Finding the comma first lets the CPU start on the next number before this one is read. */
    for (; done < count && end - next >= LONGEST_READ; done++) {
        const char *comma = memchr(next, ',', 32);
        if (!comma || !read_one(next, comma, &values_out[done]))
            break;
        next = comma + 1;
    }
    *at = next;
    return done;
}

/* ---- Writing ---- */

/* Of a number below 1e8. Each step halves every group of digits, dividing by a multiplication. */
static inline uint64_t spread_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static inline char *put_digits(char *to, uint64_t digits, int count)
{
    digits |= IN_EACH_BYTE('0');
    memcpy(to, &digits, sizeof digits);
    return to + count;
}

/* The first ten decimals of the shortest text for a float whose fraction is part / 2^shift.
 *
 * Take the first decimal place that is finer than the gap between floats. The reals that round to
 * this float then span 1 to 10 of its units. If a multiple of ten is among them, it is the only one
 * and the shortest; otherwise all are as long, and the nearest is best. */
static inline uint64_t shortest_decimals(uint64_t part, int shift)
{
    static const uint64_t powers[] = {1,       10,       100,       1000,       10000,      100000,
                                      1000000, 10000000, 100000000, 1000000000, 10000000000};
    int places = (shift * 1233 >> 12) + 1; /* 1233 / 4096 is log10(2) */
    uint64_t exact = part * powers[places], half_gap = powers[places] / 2;
    uint64_t round = ((exact + half_gap) >> shift) / 10 * 10;
    uint64_t nearest = (exact + (1ULL << (shift - 1)) - 1 + (exact >> shift & 1)) >> shift;
    uint64_t takes_round = -(uint64_t)((round << shift) + half_gap > exact);
    return (nearest ^ ((nearest ^ round) & takes_round)) * powers[10 - places];
}

/* For 0 and magnitudes from 1e-3 to 1e5, which need no exponent. */
static inline char *write_plain(char *to, uint32_t bits)
{
    uint32_t is_nonzero = bits != 0;
    uint64_t mantissa = (bits & 0x7fffff) | is_nonzero << 23;
    int shift = (150 - (int)(bits >> 23 & 0xff)) & 63; /* 0 gets 22, which does as well as any */
    uint32_t units = (uint32_t)(mantissa >> shift);
    *to = '-';
    to += bits >> 31;
    if (units < 10) {
        *to++ = (char)('0' + units);
    } else {
        uint64_t digits = spread_digits(units);
        int zeros = __builtin_ctzll(digits) / 8;
        to = put_digits(to, digits >> 8 * zeros, 8 - zeros);
    }

    uint64_t decimals = shortest_decimals(mantissa - ((uint64_t)units << shift), shift);
    uint64_t first = spread_digits((uint32_t)(decimals / 100)), last = decimals % 100;
    uint64_t tens = last * 103 >> 10, ones = last - 10 * tens;
    *to = '.';
    put_digits(put_digits(to + 1, first, 8), tens | ones << 8, 2);
    /* A nonzero digit, or failing all a mark in the first, shows where the text ends. */
    int used = (71 - __builtin_clzll(first | (last != 0 ? 1ULL << 56 : 1))) / 8;
    return to + used + (last != 0) + (ones != 0) + 2 * (decimals != 0) - 1;
}

char *singles_write(char *to, const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        float size = fabsf(values[i]) + (float)(bits == 0);
        to = size >= 1e-3F && size < 1e5F
                 ? write_plain(to, bits)
                 : number_write(to, SP_FLOAT32, (sp_scalar){.f = values[i]});
        *to++ = ',';
    }
    return to;
}
