/* TensorFlow's table of names, defaults and rules. */
#ifndef API_FRAMEWORKS_TENSORFLOW_DIALECT_H
#define API_FRAMEWORKS_TENSORFLOW_DIALECT_H

#include "api/calls/dialect.h"

extern const dialect tensorflow_dialect;

#endif
