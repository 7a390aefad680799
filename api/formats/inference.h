/* Bodies of the Open Inference Protocol, with Triton's extension for binary tensors. */
#ifndef API_FORMATS_INFERENCE_H
#define API_FORMATS_INFERENCE_H

#include "api/request/tensor.h"

#define INFERENCE_HEADER "Inference-Header-Content-Length"

typedef struct wanted_output {
    const char *name;
    bool binary;
    int64_t classes; /* how many of the best classes stand for it, or 0 */
} wanted_output;

typedef struct inference {
    const char *id;         /* NULL if absent */
    tensor *inputs;         /* in the order of the model's */
    bool binary;            /* outputs, unless they say otherwise */
    wanted_output *outputs; /* none means all */
    int output_count;
} inference;

/* `header` is the protocol's length of the JSON in `body`, as text, or NULL. `declared` has the
 * model's `count` inputs, with -1 for any size. */
bool inference_read(api_job *job, text body, const char *header, const tensor *declared, int count,
                    inference *request);

/* Such as "FP32". */
const char *inference_datatype(sp_dtype dtype);

#endif
