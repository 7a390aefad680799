/* Tensors in JSON, straight to and from typed buffers. */
#ifndef API_FORMATS_JSON_TENSOR_H
#define API_FORMATS_JSON_TENSOR_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Describes the tensor that `f` holds, in any JSON form or in binary, without reading its values.
 */
bool json_tensor_read(api_job *job, const field *f, tensor *t);

/* Writes the object {"dtype", "shape", "layout", "data"}, less what the tensor lacks. */
bool json_tensor_write(api_job *job, writer *w, const tensor *t, bool nested);

#endif
