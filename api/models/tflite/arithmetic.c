/* The TFLite ops that compute new numbers without a window. */
#include "api/models/tflite/readers.h"

#include <math.h>

/* Adds a node whose one operand is the op's first input. */
static sp_value compute_unary(lowering *o, sp_node node, const activation *clip)
{
    return lowering_compute(o, node, (sp_value[]){lowering_input(o, 0)}, 1, clip);
}

/* ---- Element by element ---- */

sp_value tflite_binary(lowering *o)
{
    sp_value operands[] = {lowering_input(o, 0), lowering_input(o, 1)};
    sp_node node = {(sp_node_kind)o->row->variant};
    const activation *clip;
    if (!lowering_activation(o, &clip))
        return SP_NO_VALUE;
    if (o->row->arithmetic == MOVES)
        return builder_node(o->b, node, operands, 2);
    return lowering_compute(o, node, operands, 2, clip);
}

sp_value tflite_floor_divide(lowering *o)
{
    sp_value a = lowering_input(o, 0), b = lowering_input(o, 1);
    if (sp_dtype_kind(builder_type(o->b, a).dtype) == 'f')
        return lowering_function(o, SP_FUNCTION_FLOOR, lowering_binary(o, SP_NODE_DIVIDE, a, b));
    sp_value remainder = lowering_binary(o, SP_NODE_MODULO, a, b);
    return lowering_binary(o, SP_NODE_DIVIDE, lowering_binary(o, SP_NODE_SUBTRACT, a, remainder),
                           b);
}

sp_value tflite_square(lowering *o)
{
    sp_value x = lowering_input(o, 0), other = lowering_input(o, 1);
    if (other)
        x = lowering_binary(o, SP_NODE_SUBTRACT, x, other);
    return lowering_binary(o, SP_NODE_MULTIPLY, x, x);
}

sp_value tflite_function(lowering *o)
{
    sp_node node = {SP_NODE_FUNCTION, .function = {(sp_function)o->row->variant}};
    node.function.alpha = node.function.kind == SP_FUNCTION_ELU ? 1 : o->options->alpha;
    if (node.function.kind == SP_FUNCTION_GELU && o->options->approximate)
        node.function.kind = SP_FUNCTION_GELU_TANH;
    return compute_unary(o, node, NULL);
}

/* A quantized one also changes the scale. */
sp_value tflite_relu(lowering *o)
{
    static const activation unit = {ACTIVATION_COUNT, "relu_0_to_1", 0, 1};
    activation_kind kind = (activation_kind)o->row->variant;
    const activation *clip = kind == unit.kind ? &unit : activation_of_kind(kind);
    sp_node rescale = {SP_NODE_CAST, .cast.dtype = o->output->type.dtype};
    sp_value y = lowering_is_quantized(o) ? compute_unary(o, rescale, clip)
                                          : builder_activation(o->b, clip, lowering_input(o, 0));
    o->b->current->activation = NULL; /* It is the layer itself, and not fused into one. */
    return y;
}

/* ---- Along axes ---- */

sp_value tflite_softmax(lowering *o)
{
    sp_node node = {SP_NODE_SOFTMAX, .axes = {1, {-1}}};
    node.softmax.takes_log = o->row->variant;
    node.softmax.beta = node.softmax.takes_log ? 1 : o->options->beta;
    if (!isfinite(node.softmax.beta) || node.softmax.beta <= 0)
        return lowering_refuse(o, "its beta must be a positive number");
    return compute_unary(o, node, NULL);
}

sp_value tflite_l2_normalization(lowering *o)
{
    static const double least_norm = 1e-6;
    sp_node sum = {SP_NODE_REDUCE, .reduce = {SP_REDUCE_SUM, true}, .axes = {1, {-1}}};
    sp_value x = lowering_input(o, 0);
    sp_value squares = BUILD(o->b, sum, lowering_binary(o, SP_NODE_MULTIPLY, x, x));
    sp_value norm = lowering_function(o, SP_FUNCTION_SQRT, squares);
    norm = lowering_binary(o, SP_NODE_MAXIMUM, norm, lowering_float(o, least_norm));
    return lowering_binary(o, SP_NODE_DIVIDE, x, norm);
}

/* An axis may be listed twice, and an empty list reduces nothing. */
sp_value tflite_reduce(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    sp_node node = {SP_NODE_REDUCE, .reduce = {(sp_reduce_kind)o->row->variant}};
    node.reduce.keeps_axes = o->options->keep_dims;
    int rank = lowering_rank(o, x);
    fixed_integers listed;
    bool is_reduced[SP_MAX_AXES] = {0};
    if (!lowering_integers(o, 1, "axes", SP_MOST_KNOWN, &listed))
        return SP_NO_VALUE;
    for (int i = 0; i < listed.count && rank > 0; i++) {
        if (listed.values[i] < -rank || listed.values[i] >= rank)
            return lowering_refuse(o, "its axes must be in %d..%d", -rank, rank - 1);
        is_reduced[(listed.values[i] + rank) % rank] = true;
    }
    for (int axis = 0; axis < rank; axis++)
        if (is_reduced[axis])
            node.axes.items[node.axes.count++] = axis;
    bool rescales = lowering_is_quantized(o) && o->row->arithmetic == FIXED_POINT;
    if (node.axes.count == 0)
        return rescales ? lowering_refuse(o, "it has no axis to reduce") : x;
    return rescales ? compute_unary(o, node, NULL) : BUILD(o->b, node, x);
}

sp_value tflite_resize(lowering *o)
{
    const tflite_options *options = o->options;
    sp_node node = {SP_NODE_RESIZE, .axes = {2, {1, 2}}};
    sp_resize *resize = &node.resize;
    *resize =
        (sp_resize){(sp_interpolation)o->row->variant, SP_ASYMMETRIC, SP_FLOOR, .multiplies = true};
    bool is_nearest = resize->interpolation == SP_NEAREST;
    if (options->align_corners && options->half_pixel_centers)
        return lowering_refuse(o, "it may have align_corners or half_pixel_centers, but not both");
    if (options->half_pixel_centers)
        resize->coordinates = is_nearest ? SP_HALF_PIXEL_UNSHIFTED : SP_HALF_PIXEL;
    if (options->align_corners) {
        resize->coordinates = SP_ALIGN_CORNERS;
        resize->nearest = SP_TIES_UP;
    }
    sp_value operands[] = {lowering_input(o, 0), SP_NO_VALUE, lowering_input(o, 1)};
    if (is_nearest)
        return builder_node(o->b, node, operands, COUNT_OF(operands));
    return lowering_compute(o, node, operands, COUNT_OF(operands), NULL);
}

/* ---- Types ---- */

sp_value tflite_cast(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    sp_dtype from = builder_type(o->b, x).dtype, to = o->output->type.dtype;
    bool narrows_integers = sp_dtype_kind(from) != 'f' && sp_dtype_kind(to) != 'f' &&
                            sp_dtype_size(to) < sizeof(int32_t) && from != to;
    if (narrows_integers)
        return lowering_refuse(o, "a cast from %s to %s is not supported", sp_dtype_name(from),
                               sp_dtype_name(to));
    return builder_cast(o->b, x, to);
}

sp_value tflite_quantize(lowering *o)
{
    sp_dtype dtype = o->output->type.dtype;
    sp_scaling scaling = net_tensor_scaling(o->output);
    if (!lowering_is_quantized(o))
        return lowering_refuse(o, "its output has no scale");
    if (lowering_tensor(o, 0)->scale_count > 0)
        return compute_unary(o, (sp_node){SP_NODE_CAST, .cast.dtype = dtype}, NULL);
    sp_node node = {SP_NODE_QUANTIZE, .quantize = {.dtype = dtype, .ties_away = true}};
    return BUILD(o->b, node, lowering_input(o, 0), lowering_float(o, scaling.scale),
                 builder_scalar(o->b, dtype, (sp_scalar){.i = scaling.zero_point}));
}

sp_value tflite_dequantize(lowering *o)
{
    const net_tensor *x = lowering_tensor(o, 0);
    if (sp_dtype_kind(x->type.dtype) == 'f')
        return builder_cast(o->b, x->value, SP_FLOAT32);
    if (x->scale_count == 0)
        return lowering_refuse(o, "its input has no scale");
    return lowering_dequantize(o, x);
}
