/* Tensors in JSON, straight to and from typed buffers. */
#ifndef API_JSON_TENSOR_H
#define API_JSON_TENSOR_H

#include "../tensor.h"

/* Describes the tensor that `f` holds, in any JSON form or in binary, without reading its values.
 */
bool json_tensor_read(exchange *x, const field *f, tensor *t);

/* Writes the object {"dtype", "shape", "layout", "data"}, less what the tensor lacks. */
bool json_tensor_write(exchange *x, const tensor *t, bool nested);

#endif
