/* Reads, writes and converts single numbers of any element type, exactly. */
#include "api/base/numbers.h"

#include <math.h>
#include <stdio.h>

/* This is asked for each element, so it is inline and does not call sp_dtype_kind(). */
static inline bool is_float_type(sp_dtype dtype)
{
    return dtype == SP_FLOAT32 || dtype == SP_FLOAT64 || dtype == SP_FLOAT16 ||
           dtype == SP_BFLOAT16;
}

/* ---- Conversion ---- */

/* Sets *value_out from a sign and a magnitude. Returns false if `dtype` cannot hold that integer.
 */
static bool make_integer(bool negative, uint64_t magnitude, sp_dtype dtype, sp_scalar *value_out)
{
    uint64_t most = negative ? -sp_dtype_lowest(dtype).u : sp_dtype_highest(dtype).u;
    if (magnitude > most)
        return false;
    value_out->u = negative ? -magnitude : magnitude;
    return true;
}

bool number_convert(sp_scalar *value, sp_dtype from, sp_dtype to)
{
    char kind = sp_dtype_kind(from);
    if (is_float_type(to)) {
        double real = kind == 'f' ? value->f : kind == 'i' ? (double)value->i : (double)value->u;
        sp_scalar narrowed = sp_narrow(to, (sp_scalar){.f = real});
        if (isinf(narrowed.f) && isfinite(real))
            return false;
        *value = narrowed;
        return true;
    }
    if (kind == 'f') {
        if (value->f != floor(value->f) || fabs(value->f) >= 0x1p64)
            return false;
        return make_integer(value->f < 0, (uint64_t)fabs(value->f), to, value);
    }
    bool negative = kind == 'i' && value->i < 0;
    return make_integer(negative, negative ? -value->u : value->u, to, value);
}

/* ---- Reading ---- */

static bool is_integer_text(const char *at, const char *end)
{
    for (at += *at == '-'; at < end && is_digit(*at);)
        at++;
    return at == end;
}

/* Whether the integer in the text is not exactly `value`. */
static bool was_rounded(const char *begin, const char *end, double value)
{
    char exact[320]; /* the largest double has 309 digits */
    if (!is_integer_text(begin, end))
        return false;
    snprintf(exact, sizeof exact, "%.0f", value);
    return !text_is(text_between(begin, end), exact);
}

static number_status read_float(const char **at, const char *end, sp_dtype dtype, double *value_out)
{
    const char *begin = *at, *rest;
    if (dtype == SP_FLOAT32) {
        float single = 0;
        rest = float_read(begin, end, &single);
        *value_out = single;
    } else {
        rest = double_read(begin, end, value_out);
    }
    if (!rest)
        return NUMBER_NONE;
    *at = rest;
    if (dtype == SP_FLOAT16 || dtype == SP_BFLOAT16)
        *value_out = sp_narrow(dtype, (sp_scalar){.f = *value_out}).f;
    if (fabs(*value_out) < 0x1p24)
        return NUMBER_OK;
    if (!isfinite(*value_out))
        return is_digit(rest[-1]) || rest[-1] == '.' ? NUMBER_UNFIT : NUMBER_OK;
    return was_rounded(begin, rest, *value_out) ? NUMBER_ROUNDED : NUMBER_OK;
}

static number_status read_integer(const char **at, const char *end, sp_dtype dtype, sp_scalar *out)
{
    bool negative = **at == '-', overflow = false;
    const char *digits = *at + negative, *next = digits;
    uint64_t magnitude = 0;
    for (; next < end && is_digit(*next); next++)
        overflow |= __builtin_mul_overflow(magnitude, 10, &magnitude) ||
                    __builtin_add_overflow(magnitude, *next - '0', &magnitude);
    if (next > digits && next < end && *next == '.') /* 3.0 is 3, exactly */
        for (next++; next < end && *next == '0';)
            next++;
    if (next > digits && (next == end || !(is_digit(*next) || *next == 'e' || *next == 'E'))) {
        *at = next;
        return !overflow && make_integer(negative, magnitude, dtype, out) ? NUMBER_OK
                                                                          : NUMBER_UNFIT;
    }
    /* A fraction, an exponent or a word. Past 2^53 a double no longer shows whether it is exact. */
    if (read_float(at, end, SP_FLOAT64, &out->f) == NUMBER_NONE)
        return NUMBER_NONE;
    return fabs(out->f) < 0x1p53 && number_convert(out, SP_FLOAT64, dtype) ? NUMBER_OK
                                                                           : NUMBER_UNFIT;
}

/* Reads NaN or an infinity that is written as a JSON string. */
static number_status read_quoted(const char **at, const char *end, sp_dtype dtype, sp_scalar *out)
{
    const char *rest = double_read(*at + 1, end, &out->f);
    if (!rest || rest == end || *rest != '"' || isfinite(out->f) || is_digit(rest[-1]))
        return NUMBER_NONE;
    *at = rest + 1;
    return is_float_type(dtype) ? NUMBER_OK : NUMBER_UNFIT;
}

number_status number_read(const char **at, const char *end, sp_dtype dtype, sp_scalar *value_out)
{
    if (*at == end)
        return NUMBER_NONE;
    if (end - *at > LONGEST_NUMBER)
        end = *at + LONGEST_NUMBER;
    if (**at == '"')
        return read_quoted(at, end, dtype, value_out);
    /* JSON forbids a leading zero, and for good reason here: [1,05] may hold a decimal comma. */
    const char *digits = *at + (**at == '-');
    if (end - digits >= 2 && digits[0] == '0' && is_digit(digits[1]))
        return NUMBER_NONE;
    return is_float_type(dtype) ? read_float(at, end, dtype, &value_out->f)
                                : read_integer(at, end, dtype, value_out);
}

bool text_is_number(text t)
{
    sp_scalar value;
    const char *at = t.data;
    return number_read(&at, text_end(t), SP_FLOAT64, &value) != NUMBER_NONE && at == text_end(t);
}

/* ---- Writing ---- */

static char *unsigned_write(char *to, uint64_t value)
{
    char *end = to + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > to; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}

char *integer_write(char *to, int64_t value)
{
    *to = '-';
    return unsigned_write(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* No library prints float16. This tries the nearest decimal with one more place at a time, until
 * one reads back as `value`. Eight places tell any two float16 values apart. */
static char *half_write(char *to, double value)
{
    double scale = 10, rounded = value;
    for (int places = 1; places <= 8; places++, scale *= 10) {
        rounded = nearbyint(value * scale) / scale;
        if (sp_narrow(SP_FLOAT16, (sp_scalar){.f = rounded}).f == value)
            break;
    }
    return double_write(to, rounded);
}

char *number_write(char *to, sp_dtype dtype, sp_scalar value)
{
    if (!is_float_type(dtype))
        return sp_dtype_kind(dtype) == 'i' ? integer_write(to, value.i)
                                           : unsigned_write(to, value.u);
    /* Whole numbers are common, and quicker this way. */
    if (fabs(value.f) < 1e6 && value.f == (int32_t)value.f && (value.f != 0 || !signbit(value.f)))
        return integer_write(to, (int32_t)value.f);
    if (value.f == 0)
        return stpcpy(to, "-0.0"); /* Python reads -0 as the integer 0 */
    if (!isfinite(value.f))
        return stpcpy(to, isnan(value.f) ? "\"NaN\""
                          : value.f > 0  ? "\"Infinity\""
                                         : "\"-Infinity\"");
    if (dtype == SP_FLOAT16)
        return half_write(to, value.f);
    /* Few clients have bfloat16. Written as the float32 that it equals, it is exact for them too.
     */
    return dtype == SP_FLOAT64 ? double_write(to, value.f) : float_write(to, (float)value.f);
}

const char *number_text(arena *a, sp_dtype dtype, sp_scalar value)
{
    char written[NUMBER_TEXT_BYTES];
    char *end = number_write(written, dtype, value);
    bool quoted = written[0] == '"';
    return text_copy(a, text_between(written + quoted, end - quoted));
}
