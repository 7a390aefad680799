/* PyTorch's table of names, defaults and rules. */
#ifndef API_FRAMEWORKS_PYTORCH_DIALECT_H
#define API_FRAMEWORKS_PYTORCH_DIALECT_H

#include "api/calls/dialect.h"

extern const dialect pytorch_dialect;

#endif
