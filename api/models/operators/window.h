/* The operators of ONNX files that move a window. JSON steps have the ops of every dialect. */
#ifndef API_MODELS_OPERATORS_WINDOW_H
#define API_MODELS_OPERATORS_WINDOW_H

#include "api/models/operators/operation.h"
#include "api/models/windows.h"

/* Builds the op of `family` that suits the input's rank, as a call in the onnx dialect. The call
 * has the attributes that the operation has left, and `more` arguments. */
sp_value operation_window(operation *o, unsigned family, const window_operands *operands,
                          form *more);

#endif
