/* How a call is translated to PyTorch. */
#ifndef API_FRAMEWORKS_PYTORCH_PORT_H
#define API_FRAMEWORKS_PYTORCH_PORT_H

#include "api/frameworks/translation.h"

extern const framework pytorch_framework;

#endif
