/* How a call is translated to MindSpore. */
#ifndef API_FRAMEWORKS_MINDSPORE_PORT_H
#define API_FRAMEWORKS_MINDSPORE_PORT_H

#include "api/frameworks/translation.h"

extern const framework mindspore_framework;

#endif
