/* Bodies of the Open Inference Protocol, with Triton's extension for binary tensors. */
#ifndef API_INFERENCE_H
#define API_INFERENCE_H

#include "../tensor.h"

#include <cJSON.h>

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

/* `declared` is the model's input, with -1 for any size. */
bool inference_read(exchange *x, const tensor *declared, inference *request);

/* `head` has the reply's other members. */
bool inference_write(exchange *x, const cJSON *head, const tensor *outputs,
                     const wanted_output *wanted, int count);

/* Such as "FP32". */
const char *inference_datatype(sp_dtype dtype);

#endif
