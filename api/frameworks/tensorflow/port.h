/* How a call is translated to TensorFlow. */
#ifndef API_FRAMEWORKS_TENSORFLOW_PORT_H
#define API_FRAMEWORKS_TENSORFLOW_PORT_H

#include "api/frameworks/translation.h"

extern const framework tensorflow_framework;

/* ---- For TensorFlow Lite ---- */

/* Adds a transposed convolution's output_shape, unless the size is the dialect's default. Returns
 * false if no output_shape says it. */
bool tensorflow_spell_output_shape(translation *t, const sp_op *op);

/* Writes the line that sets `shape` to the output's, from that of `x`. `channels` is Python. */
void tensorflow_write_output_shape(translation *t, const char *channels);

#endif
