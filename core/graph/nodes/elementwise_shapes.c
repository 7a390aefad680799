/* The checks and output types of element-wise nodes. */
#include "core/graph/nodes/elementwise.h"

#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/scalars.h"

#include <inttypes.h>

bool sp_infer_binary(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
    const sp_tensor_type *a = &types[node->inputs[0]], *b = &types[node->inputs[1]];
    if (a->dtype != b->dtype)
        return sp_fail(error, SP_TYPE_ERROR, NULL, "the inputs must have one type, got %s and %s",
                       sp_dtype_name(a->dtype), sp_dtype_name(b->dtype));
    types[node->output].dtype = a->dtype;
    return sp_broadcast(&a->shape, &b->shape, &types[node->output].shape, error);
}

bool sp_infer_clip(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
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

bool sp_infer_cast(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
    if (sp_dtype_size(node->def.cast.dtype) == 0)
        return sp_fail(error, SP_TYPE_ERROR, "dtype", "%u is no element type",
                       node->def.cast.dtype);
    types[node->output] = (sp_tensor_type){node->def.cast.dtype, types[node->inputs[0]].shape};
    return true;
}

bool sp_infer_batch_norm(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
    static const char *const names[] = {"input", "scale", "bias", "mean", "variance"};
    sp_tensor_type result = types[node->inputs[SP_NORM_INPUT]];
    int axis;
    if (!sp_read_axis(node->def.batch_norm.axis, &result.shape, &axis, error))
        return false;
    int64_t *channels = &result.shape.sizes[axis];
    for (int i = SP_NORM_INPUT; i <= SP_NORM_VARIANCE; i++) {
        if (!sp_input_of(node, i))
            continue;
        const sp_tensor_type *given = &types[node->inputs[i]];
        if (!sp_expect_floats(given, names[i], error))
            return false;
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

bool sp_infer_function_node(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_function function = node->def.function.kind;
    const sp_tensor_type *x = sp_input_type(node, facts, 0);
    if ((unsigned)function >= SP_FUNCTION_COUNT)
        return sp_fail(error, SP_VALUE_ERROR, "function", "%u is no function", function);
    facts->types[node->output] = *x;
    if (node->def.quantized.rule || sp_function_takes_integers(function))
        return true;
    return sp_expect_floats(x, "input", error);
}

/* A scale or a zero point. */
static bool check_per_axis(const sp_node_entry *node, const sp_inference *facts, int input,
                           const char *name, sp_error *error)
{
    const sp_shape *x = &sp_input_type(node, facts, SP_QUANTIZE_INPUT)->shape;
    const sp_shape *given = &sp_input_type(node, facts, input)->shape;
    int64_t count = sp_shape_count(given);
    int axis;
    if (!sp_input_of(node, input) || count == 1 || count == SP_ANY_SIZE)
        return true;
    if (!sp_read_axis(node->def.quantize.axis, x, &axis, error))
        return false;
    if (given->rank != 1 || (x->sizes[axis] != count && x->sizes[axis] != SP_ANY_SIZE))
        return sp_fail(
            error, SP_VALUE_ERROR, name,
            "the %s needs one value, or one for each index of axis %d of shape %s, got shape %s",
            name, axis, sp_describe_shape(x).text, sp_describe_shape(given).text);
    return true;
}

bool sp_infer_quantize(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *x = sp_input_type(node, facts, SP_QUANTIZE_INPUT);
    const sp_tensor_type *scale = sp_input_type(node, facts, SP_QUANTIZE_SCALE);
    bool quantizes = node->def.kind == SP_NODE_QUANTIZE;
    sp_dtype integers = quantizes ? node->def.quantize.dtype : x->dtype;
    bool is_short = sp_is_byte(integers) || integers == SP_INT16 || integers == SP_UINT16;
    if (!is_short && (quantizes || (integers != SP_INT32 && integers != SP_INT64)))
        return sp_fail(error, SP_TYPE_ERROR, "dtype", "%s is no type for quantized values",
                       sp_dtype_name(integers));
    if (!sp_expect_floats(scale, "scale", error))
        return false;
    if (sp_input_of(node, SP_QUANTIZE_ZERO_POINT) &&
        sp_input_type(node, facts, SP_QUANTIZE_ZERO_POINT)->dtype != integers)
        return sp_fail(error, SP_TYPE_ERROR, "zero_point", "the zero point must be %s",
                       sp_dtype_name(integers));
    if (!check_per_axis(node, facts, SP_QUANTIZE_SCALE, "scale", error))
        return false;
    facts->types[node->output] = (sp_tensor_type){quantizes ? integers : scale->dtype, x->shape};
    return check_per_axis(node, facts, SP_QUANTIZE_ZERO_POINT, "zero_point", error);
}
