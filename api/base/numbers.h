/* One element of any type to and from JSON text, without passing through a double. */
#ifndef API_BASE_NUMBERS_H
#define API_BASE_NUMBERS_H

#include "api/base/floats.h"
#include "api/base/text.h"

typedef enum number_status {
    NUMBER_OK,
    NUMBER_ROUNDED, /* written as an integer, which the float type holds only roughly */
    NUMBER_UNFIT,   /* out of the type's range, or a fraction for an integer type */
    NUMBER_NONE,    /* not a number; nothing was consumed */
} number_status;

enum { LONGEST_NUMBER = 4096 }; /* bytes; reading ends there */

/* Reads at *at and advances it. NaN and Infinity may be bare or in quotes. */
number_status number_read(const char **at, const char *end, sp_dtype dtype, sp_scalar *value_out);

/* Whether all of `t` is one number. */
bool text_is_number(text t);

/* Converts *value between types, rounding if `to` is a float type. Returns false and leaves it as
 * it was if `to` cannot hold it. */
bool number_convert(sp_scalar *value, sp_dtype from, sp_dtype to);

enum { NUMBER_TEXT_BYTES = FLOAT_TEXT_BYTES };

/* These return the end of what they wrote. NaN and Infinity get quotes. */
char *number_write(char *to, sp_dtype dtype, sp_scalar value);
char *integer_write(char *to, int64_t value);

/* Returns the number as text for a message, in which NaN and Infinity have no quotes. */
const char *number_text(arena *a, sp_dtype dtype, sp_scalar value);

#endif
