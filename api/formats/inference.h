/* Bodies of the Open Inference Protocol, with Triton's extension for binary tensors. */
#ifndef API_FORMATS_INFERENCE_H
#define API_FORMATS_INFERENCE_H

#include "api/request/tensor.h"

#define INFERENCE_HEADER "Inference-Header-Content-Length"

typedef struct wanted_output {
    const char *name;
    bool binary;
} wanted_output;

typedef struct inference {
    const char *id; /* NULL if absent */
    tensor input;
    bool binary;            /* outputs, unless they say otherwise */
    wanted_output *outputs; /* none means all */
    int output_count;
} inference;

/* `header` is the protocol's length of the JSON in `body`, as text, or NULL. `declared` is the
 * model's input, with -1 for any size. */
bool inference_read(api_job *job, text body, const char *header, const tensor *declared,
                    inference *request);

/* Such as "FP32". */
const char *inference_datatype(sp_dtype dtype);

#endif
