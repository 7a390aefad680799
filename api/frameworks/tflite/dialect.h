/* TensorFlow Lite's table of names, defaults and rules. */
#ifndef API_FRAMEWORKS_TFLITE_DIALECT_H
#define API_FRAMEWORKS_TFLITE_DIALECT_H

#include "api/calls/dialect.h"

extern const dialect tflite_dialect;

#endif
