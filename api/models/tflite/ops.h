/* The table of the TFLite ops that can run. */
#ifndef API_MODELS_TFLITE_OPS_H
#define API_MODELS_TFLITE_OPS_H

#include "api/models/tflite/lowering.h"

/* Returns NULL if the op of that name cannot run. */
const op_row *tflite_find_op(const char *name);

#endif
