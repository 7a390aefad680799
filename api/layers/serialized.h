/* Reads a layer as Keras serializes it, as the call that would construct it. */
#ifndef API_LAYERS_SERIALIZED_H
#define API_LAYERS_SERIALIZED_H

#include "api/layers/python.h"
#include "api/request/form.h"

/* `object` has class_name and config. A layer of a functional model is applied to the name of the
 * layer that feeds it, and is assigned to its own. */
bool serialized_read_call(api_job *job, const field *object, python_call *call_out);

#endif
