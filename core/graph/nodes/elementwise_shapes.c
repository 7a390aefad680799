/* The checks and output types of element-wise nodes. */
#include "core/graph/nodes/elementwise.h"

#include <inttypes.h>

static bool broadcast(const sp_shape *a, const sp_shape *b, sp_shape *result_out, sp_error *error)
{
    sp_shape result = a->rank >= b->rank ? *a : *b;
    const sp_shape *shorter = a->rank >= b->rank ? b : a;
    for (int i = 0; i < shorter->rank; i++) {
        int64_t *size = &result.sizes[result.rank - shorter->rank + i], other = shorter->sizes[i];
        if (*size == 1 || (*size == SP_ANY_SIZE && other != 1))
            *size = other;
        else if (other != 1 && other != SP_ANY_SIZE && other != *size)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "shape %s does not broadcast with %s",
                           sp_describe_shape(b).text, sp_describe_shape(a).text);
    }
    *result_out = result;
    return true;
}

bool sp_infer_binary(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    const sp_tensor_type *a = &types[node->inputs[0]], *b = &types[node->inputs[1]];
    if (a->dtype != b->dtype)
        return sp_fail(error, SP_TYPE_ERROR, NULL, "the inputs must have one type, got %s and %s",
                       sp_dtype_name(a->dtype), sp_dtype_name(b->dtype));
    types[node->output].dtype = a->dtype;
    return broadcast(&a->shape, &b->shape, &types[node->output].shape, error);
}

bool sp_infer_clip(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    sp_dtype dtype = types[node->inputs[0]].dtype;
    sp_scalar low = node->def.clip.low, high = node->def.clip.high;
    char kind = sp_dtype_kind(dtype);
    bool ordered = kind == 'f' ? low.f <= high.f : kind == 'i' ? low.i <= high.i : low.u <= high.u;
    if (!ordered)
        return sp_fail(error, SP_VALUE_ERROR, "clip",
                       "the lower bound must be a number no greater than the upper one");
    if (kind != 'f' && (sp_narrow(dtype, low).u != low.u || sp_narrow(dtype, high).u != high.u))
        return sp_fail(error, SP_VALUE_ERROR, "clip", "the bounds must be values of %s",
                       sp_dtype_name(dtype));
    types[node->output] = types[node->inputs[0]];
    return true;
}

bool sp_infer_cast(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    if (sp_dtype_size(node->def.cast.dtype) == 0)
        return sp_fail(error, SP_TYPE_ERROR, "dtype", "%u is no element type",
                       node->def.cast.dtype);
    types[node->output] = (sp_tensor_type){node->def.cast.dtype, types[node->inputs[0]].shape};
    return true;
}

bool sp_infer_batch_norm(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    static const char *const names[] = {"input", "scale", "bias", "mean", "variance"};
    sp_tensor_type result = types[node->inputs[SP_NORM_INPUT]];
    int axis = node->def.batch_norm.axis;
    if (axis < 0 || axis >= result.shape.rank)
        return sp_fail(error, SP_VALUE_ERROR, "axis", "shape %s has no axis %d",
                       sp_describe_shape(&result.shape).text, axis);
    int64_t *channels = &result.shape.sizes[axis];
    for (int i = SP_NORM_INPUT; i <= SP_NORM_VARIANCE; i++) {
        if (!sp_input_of(node, i))
            continue;
        const sp_tensor_type *given = &types[node->inputs[i]];
        if (sp_dtype_kind(given->dtype) != 'f')
            return sp_fail(error, SP_TYPE_ERROR, names[i], "the %s must hold floats, got %s",
                           names[i], sp_dtype_name(given->dtype));
        if (i == SP_NORM_INPUT)
            continue;
        if (*channels == SP_ANY_SIZE)
            *channels = sp_shape_count(&given->shape);
        if (!sp_shapes_equal(&given->shape, &(sp_shape){1, {*channels}}))
            return sp_fail(error, SP_VALUE_ERROR, names[i],
                           "%s must have shape [%" PRId64 "], a value for each channel, got %s",
                           names[i], *channels, sp_describe_shape(&given->shape).text);
    }
    types[node->output] = result;
    return true;
}

/* The batch norm that it replaces has been checked. */
bool sp_infer_affine(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    (void)error;
    types[node->output] = types[node->inputs[0]];
    return true;
}
