/* How a call is translated to TensorFlow. */
#ifndef API_FRAMEWORKS_TENSORFLOW_PORT_H
#define API_FRAMEWORKS_TENSORFLOW_PORT_H

#include "api/frameworks/translation.h"

extern const framework tensorflow_framework;

#endif
