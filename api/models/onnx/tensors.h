/* The tensors of an ONNX file, and the types that it declares. */
#ifndef API_MODELS_ONNX_TENSORS_H
#define API_MODELS_ONNX_TENSORS_H

#include "api/request/tensor.h"

#include "onnx.pb-c.h"

/* Reads a number of the wire format. Returns false if `rest` ends first. */
bool onnx_take_varint(text *rest, uint64_t *value_out);

/* The value of one of the keys that say where external data lies, or NULL. */
const char *onnx_external_entry(const Onnx__Tensor *t, const char *key);

/* Describes a tensor, with data that may be unaligned. A tensor in external data has none if
 * `external.data` is NULL. One that the library cannot hold gets an unknown_type. */
bool onnx_read_tensor(api_job *job, const Onnx__Tensor *t, text external, tensor *tensor_out);

/* Returns false unless `d` is a tensor of a type that the library has. The rank is -1 if it is not
 * declared or is too high. `d` may be NULL. */
bool onnx_declared_type(const Onnx__Declaration *d, sp_tensor_type *type_out);

#endif
