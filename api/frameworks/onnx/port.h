/* How a call is translated to ONNX. */
#ifndef API_FRAMEWORKS_ONNX_PORT_H
#define API_FRAMEWORKS_ONNX_PORT_H

#include "api/frameworks/translation.h"

extern const framework onnx_framework;

#endif
