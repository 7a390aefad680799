/* How a call is translated to TensorFlow Lite. */
#ifndef API_FRAMEWORKS_TFLITE_PORT_H
#define API_FRAMEWORKS_TFLITE_PORT_H

#include "api/frameworks/translation.h"

extern const framework tflite_framework;

#endif
