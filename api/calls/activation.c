#include "api/calls/activation.h"

#include <math.h>

const keyword activation_words[] = {
    {"linear", ACTIVATION_LINEAR},
    {"relu", ACTIVATION_RELU},
    {"relu6", ACTIVATION_RELU6},
    {"hard_tanh", ACTIVATION_HARD_TANH},
    {0},
};

static const activation activations[] = {
    {ACTIVATION_RELU, "relu", 0, INFINITY},
    {ACTIVATION_RELU6, "relu6", 0, 6},
    {ACTIVATION_HARD_TANH, "hard_tanh", -1, 1},
};

const activation *activation_of_kind(activation_kind kind)
{
    for (int i = 0; i < COUNT_OF(activations); i++)
        if (activations[i].kind == kind)
            return &activations[i];
    return NULL;
}

static sp_scalar bound_in(sp_dtype dtype, double bound)
{
    if (sp_dtype_kind(dtype) == 'f')
        return (sp_scalar){.f = bound};
    if (isinf(bound))
        return sp_dtype_highest(dtype);
    return (sp_scalar){.i = (int64_t)(sp_dtype_kind(dtype) == 'u' ? fmax(bound, 0) : bound)};
}

sp_epilogue activation_epilogue(const activation *a, sp_dtype dtype)
{
    if (!a)
        return (sp_epilogue){0};
    return (sp_epilogue){
        .clips = true, .low = bound_in(dtype, a->low), .high = bound_in(dtype, a->high)};
}
