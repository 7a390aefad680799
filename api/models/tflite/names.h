/* What the numbers of the TFLite format stand for. */
#ifndef API_MODELS_TFLITE_NAMES_H
#define API_MODELS_TFLITE_NAMES_H

#include "api/base/text.h"

/* Such as "CONV_2D", or "builtin op 200" for a code that is not listed. */
const char *tflite_op_name(arena *a, int code);

/* If the library lacks the type, this sets its name and returns false. */
bool tflite_find_dtype(int type, sp_dtype *dtype_out, const char **name_out);

#endif
