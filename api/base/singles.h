/* Runs of float32 values to and from JSON text, which is most of a large request's time. The
 * results are those of numbers.h. */
#ifndef API_BASE_SINGLES_H
#define API_BASE_SINGLES_H

#include "api/base/numbers.h"

/* Reads up to `count` decimals that a comma follows, advances *at past them, and returns how many.
 * It skips brackets unchecked. It stops at anything unusual. */
int64_t singles_read(const char **at, const char *end, float *values_out, int64_t count);

/* Writes each value and a comma, within NUMBER_TEXT_BYTES + 1 each, and returns the end. */
char *singles_write(char *to, const float *values, int64_t count);

#endif
