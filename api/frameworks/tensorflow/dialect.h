/* TensorFlow's table of names, defaults and rules. */
#ifndef API_FRAMEWORKS_TENSORFLOW_DIALECT_H
#define API_FRAMEWORKS_TENSORFLOW_DIALECT_H

#include "api/calls/dialect.h"

extern const dialect tensorflow_dialect;

/* ---- Rules that TensorFlow Lite shares ---- */

/* Reads the padding: a word, or a pair for each spatial axis or for all axes. */
bool tensorflow_read_padding(struct call *c);

/* These read the call's output_shape, and later check it against the input's sizes. */
bool tensorflow_read_output_shape(struct call *c);
bool tensorflow_check_output_shape(struct call *c);

#endif
