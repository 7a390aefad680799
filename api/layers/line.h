/* Writes a translation as one line of the target's code, which `layer` reads back. */
#ifndef API_LAYERS_LINE_H
#define API_LAYERS_LINE_H

#include "api/frameworks/translation.h"

/* Returns NULL if no one layer or function of the target makes the call. A layer may have a bias
 * whose values the request does not give. */
const char *line_write(const translation *t, bool has_bias);

#endif
