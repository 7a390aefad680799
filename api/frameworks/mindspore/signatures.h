/* The modules of MindSpore that a line of code may call. */
#ifndef API_FRAMEWORKS_MINDSPORE_SIGNATURES_H
#define API_FRAMEWORKS_MINDSPORE_SIGNATURES_H

#include "api/frameworks/signature.h"

extern const python_module mindspore_nn, mindspore_ops;

#endif
