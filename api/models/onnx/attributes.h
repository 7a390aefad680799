/* Turns the attributes of an ONNX node into the arguments that a JSON step would have. */
#ifndef API_MODELS_ONNX_ATTRIBUTES_H
#define API_MODELS_ONNX_ATTRIBUTES_H

#include "api/models/onnx/tensors.h"

/* Sets *refusal_out, as for builder_opaque(), if one holds what the library cannot. */
bool onnx_read_attributes(api_job *job, const Onnx__Node *node, text external, form *arguments,
                          const char **refusal_out);

/* Why a node that takes `t`, which has an unknown_type, cannot run. */
const char *onnx_refusal_of_tensor(api_job *job, const tensor *t);

#endif
