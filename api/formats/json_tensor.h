/* Tensors in JSON, straight to and from typed buffers. */
#ifndef API_FORMATS_JSON_TENSOR_H
#define API_FORMATS_JSON_TENSOR_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Describes the tensor that `f` holds, in JSON or in binary, without reading its values. */
bool json_tensor_read(api_job *job, const field *f, tensor *t);

/* Writes an object of dtype, shape, layout and data. A NULL layout or data is left out. */
bool json_tensor_write(api_job *job, writer *w, const tensor *t, bool nested);

#endif
