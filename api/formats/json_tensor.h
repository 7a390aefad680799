/* Tensors in JSON, straight to and from typed buffers. */
#ifndef API_FORMATS_JSON_TENSOR_H
#define API_FORMATS_JSON_TENSOR_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Describes the tensor that `f` holds, in JSON or in a file, without reading its values. */
bool json_tensor_read(api_job *job, const field *f, tensor *t);

/* Does the same, but a raw dump has the type and size of `usual` unless it states its own. */
bool json_tensor_read_like(api_job *job, const field *f, const tensor *usual, tensor *t);

/* Adds the members of a tensor's object to `members`. */
bool json_tensor_read_members(api_job *job, const field *object, form *members);

/* Decodes a JSON string of base64 or a data: URL, which holds the file called `name`. */
bool json_tensor_decode(api_job *job, const char *name, const field *encoded, text *bytes_out);

/* Writes an object of dtype, shape, layout and data. A NULL layout or data is left out. */
bool json_tensor_write(api_job *job, writer *w, const tensor *t, bool nested);

#endif
