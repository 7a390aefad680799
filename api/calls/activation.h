/* The activations that a convolution may end with. Each is a clip, and so is exact in every type.
 * Those that need an exponential or a product would differ from one framework to the next. */
#ifndef API_CALLS_ACTIVATION_H
#define API_CALLS_ACTIVATION_H

#include "api/calls/parameter.h"

typedef enum activation_kind {
    ACTIVATION_LINEAR,
    ACTIVATION_RELU,
    ACTIVATION_RELU6,
    ACTIVATION_HARD_TANH,
    ACTIVATION_COUNT,
} activation_kind;

typedef struct activation {
    activation_kind kind;
    const char *name;
    double low, high;
} activation;

extern const keyword activation_words[];

/* Returns NULL for ACTIVATION_LINEAR, which changes nothing. */
const activation *activation_of_kind(activation_kind kind);

/* The clip, with bounds of that type. It does nothing if `a` is NULL. */
sp_epilogue activation_epilogue(const activation *a, sp_dtype dtype);

#endif
