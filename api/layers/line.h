/* Writes a translation as one line of the target's code. */
#ifndef API_LAYERS_LINE_H
#define API_LAYERS_LINE_H

#include "api/frameworks/translation.h"

/* The line is a layer or a function, or a sequence of a layer with its zero padding or activation.
 * Returns NULL if none makes the call. A layer may have a bias whose values are not given. */
const char *line_write(const translation *t, bool has_bias);

#endif
