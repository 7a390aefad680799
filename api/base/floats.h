/* Floats to and from text: correctly rounded, and several times faster than the C library. */
#ifndef API_BASE_FLOATS_H
#define API_BASE_FLOATS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each returns the end of the number, or NULL if there is none. One too large becomes infinite. */
const char *float_read(const char *begin, const char *end, float *value_out);
const char *double_read(const char *begin, const char *end, double *value_out);

enum { FLOAT_TEXT_BYTES = 32 };

/* Each writes the shortest text that reads back as the finite `value`, and returns its end. */
char *float_write(char *to, float value);
char *double_write(char *to, double value);

#ifdef __cplusplus
}
#endif

#endif
