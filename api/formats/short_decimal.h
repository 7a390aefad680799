/* The quick way to read the plainest numbers. It is inline, because it runs for each cell. */
#ifndef API_FORMATS_SHORT_DECIMAL_H
#define API_FORMATS_SHORT_DECIMAL_H

#include "api/base/text.h"

/* A number such as -12.5, of at most 15 digits and with no exponent. Most cells are so. */
typedef struct short_decimal {
    uint64_t digits; /* as one integer */
    int places;      /* how many of them follow the mark */
    bool negative;
} short_decimal;

enum { MOST_SHORT_DIGITS = 15 }; /* a double holds any such integer, and that power of ten */

static inline const char *short_decimal_take_digits(const char *at, uint64_t *digits)
{
    for (const char *end = at + MOST_SHORT_DIGITS + 1; is_digit(*at) && at < end; at++)
        *digits = 10 * *digits + (uint64_t)(*at - '0');
    return at;
}

enum { SHORT_DECIMAL_REACH = 2 * MOST_SHORT_DIGITS + 8 };

/* Returns the end of the short decimal at `at`, or NULL if there is none. At least
 * SHORT_DECIMAL_REACH bytes must be readable there. */
static inline const char *short_decimal_scan(const char *at, char mark, short_decimal *out)
{
    *out = (short_decimal){.negative = *at == '-'};
    const char *first = at + out->negative, *end = short_decimal_take_digits(first, &out->digits);
    ptrdiff_t units = end - first;
    if (units == 0 || (units > 1 && *first == '0'))
        return NULL;
    if (*end == mark && is_digit(end[1])) {
        const char *decimals = end + 1;
        end = short_decimal_take_digits(decimals, &out->digits);
        out->places = (int)(end - decimals);
    }
    return units + out->places <= MOST_SHORT_DIGITS ? end : NULL;
}

/* Gives the value for float32 or float64, or returns false where that takes more care. */
static inline bool short_decimal_value(short_decimal d, sp_dtype dtype, sp_scalar *value_out)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    static const double signs[] = {1, -1};
    /* Both operands are exact, so the quotient is correctly rounded. Rounding it again to float32
     * can err only if it lies halfway between two of those. */
    double magnitude = (double)(int64_t)d.digits / powers[d.places];
    value_out->f = magnitude * signs[d.negative];
    bool is_halfway = (value_out->u & 0x1fffffff) == 0x10000000;
    return dtype == SP_FLOAT64 || (!is_halfway && magnitude < 0x1p24);
}

#endif
