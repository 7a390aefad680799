/* The modules of PyTorch that a line of code may call. */
#ifndef API_FRAMEWORKS_PYTORCH_SIGNATURES_H
#define API_FRAMEWORKS_PYTORCH_SIGNATURES_H

#include "api/frameworks/signature.h"

extern const python_module torch_nn, torch_functional, torch_root, torch_quantized,
    torch_fused_quantized;

#endif
