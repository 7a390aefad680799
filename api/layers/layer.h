/* A layer is a call as it stands in the user's code. It expands into an op, a dialect and ordinary
 * arguments, with every default of the callable spelled out. */
#ifndef API_LAYERS_LAYER_H
#define API_LAYERS_LAYER_H

#include "api/layers/callables.h"
#include "api/layers/python.h"

enum { MOST_LAYER_TENSORS = 3 };

/* A name that the line has in a tensor's place. */
typedef struct tensor_name {
    const char *argument; /* what a request calls that tensor, such as filter */
    const char *name;     /* what the line calls it, such as self.weight */
} tensor_name;

typedef struct layer {
    python_call source;
    callable callable;
    const dialect *dialect; /* of the callable's framework */

    const char *label; /* from the line's beginning or its `name`; or NULL */
    tensor_name tensors[MOST_LAYER_TENSORS];
    int tensor_count;
    bool has_bias;
    expansion expansion; /* its `op` is final once the layer is expanded */
} layer;

/* Reads a line of code or a serialized Keras layer from `f`. `stated` is the request's dialect, or
 * NULL. A parameter that the line leaves at its default may be given in `fields`, and is then taken
 * from there. */
bool layer_read(api_job *job, const field *f, const dialect *stated, form *fields, layer *l);

/* Adds the op's arguments to `fields`. `input_rank` counts the input's spatial axes. */
bool layer_expand(layer *l, int input_rank, form *fields);

/* Refuses a bias that the expanded layer would not add. */
bool layer_check_bias(const layer *l, const form *fields);

/* Returns what the line calls the tensor, or NULL. */
const char *layer_tensor_name(const layer *l, const char *argument);

#endif
