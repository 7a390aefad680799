/* The operators that combine elements along axes: reductions, norms and matrix products. */
#include "api/models/operators/tables.h"

static sp_node node_of_kind(const operation *o, sp_node_kind kind)
{
    return (sp_node){.kind = kind, .precision = o->precision};
}

static sp_value reduce(operation *o, sp_value x)
{
    sp_node node = node_of_kind(o, SP_NODE_REDUCE);
    node.reduce.kind = (sp_reduce_kind)o->row->variant;
    node.axes = operation_axes(o, 1, "axes");
    node.reduce.keeps_axes = operation_flag(o, "keepdims", true);
    if (operation_flag(o, "noop_with_empty_axes", false) && node.axes.count == 0)
        return x;
    return BUILD(o->b, node, x);
}

static sp_value build_reduce(operation *o)
{
    return reduce(o, o->inputs[0]);
}

/* The squares of 16-bit floats are taken in float32, since they soon overflow. */
static sp_value build_reduce_l2(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    if (sp_dtype_kind(dtype) != 'f')
        return operation_decline(o, "it on integers");
    sp_value x = builder_cast(o->b, o->inputs[0], dtype == SP_FLOAT64 ? dtype : SP_FLOAT32);
    sp_value sum = reduce(o, BUILD(o->b, (sp_node){.kind = SP_NODE_MULTIPLY}, x, x));
    sp_node root = node_of_kind(o, SP_NODE_FUNCTION);
    root.function.kind = SP_FUNCTION_SQRT;
    return builder_cast(o->b, BUILD(o->b, root, sum), dtype);
}

/* Before opset 13, a softmax covers all the axes from `axis` on. */
static sp_value build_softmax(operation *o)
{
    sp_node node = node_of_kind(o, SP_NODE_SOFTMAX);
    node.softmax.takes_log = o->row->variant;
    node.axes = operation_axes_from(o, operation_axis(o, "axis", o->opset < 13 ? 1 : -1));
    if (o->opset >= 13)
        node.axes.count = 1;
    return BUILD(o->b, node, o->inputs[0]);
}

/* ---- Norms ---- */

static const double default_epsilon = 1e-5F;

static sp_value build_batch_norm(operation *o)
{
    static const char *const names[] = {"scale", "bias", "mean", "variance"};
    sp_value inputs[1 + COUNT_OF(names)] = {o->inputs[0]};
    for (int i = 0; i < COUNT_OF(names); i++)
        inputs[1 + i] =
            operation_static(o, operation_required(o, 1 + i, names[i], SP_FLOAT64), names[i]);
    sp_node node = node_of_kind(o, SP_NODE_BATCH_NORM);
    node.batch_norm.axis = o->channel_axis;
    node.batch_norm.epsilon = operation_number(o, "epsilon", default_epsilon);
    operation_take(o, "momentum"); /* Only training uses it. */
    if (operation_flag(o, "training_mode", false) || (o->opset < 14 && o->output_count > 1))
        return operation_decline(o, "it in training_mode");
    if (!operation_flag(o, "spatial", true))
        return operation_decline(o, "it with a spatial of 0");
    return builder_node(o->b, node, inputs, COUNT_OF(inputs));
}

static sp_value build_layer_norm(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    sp_value scale = operation_operand(o, 1, "scale", dtype);
    sp_value bias = operation_operand(o, 2, "bias", dtype);
    sp_node node = node_of_kind(o, SP_NODE_LAYER_NORM);
    node.axes = operation_axes_from(o, operation_axis(o, "axis", -1));
    node.layer_norm.epsilon = operation_number(o, "epsilon", default_epsilon);
    if (operation_dtype(o, "stash_type", SP_FLOAT32) != SP_FLOAT32)
        return operation_decline(o, "it with a stash_type other than float32");
    return BUILD(o->b, node, o->inputs[0], scale, bias);
}

/* Gives a list with a value for each channel the axes that follow the channels. */
static sp_value align_with_channels(operation *o, sp_value list)
{
    sp_node node = {.kind = SP_NODE_UNSQUEEZE};
    int later_axes = operation_input_type(o).shape.rank - 1 - o->channel_axis;
    for (; node.axes.count < later_axes; node.axes.count++)
        node.axes.items[node.axes.count] = 1 + node.axes.count;
    return list && later_axes > 0 ? BUILD(o->b, node, list) : list;
}

static sp_value build_instance_norm(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    sp_value scale = align_with_channels(o, operation_operand(o, 1, "scale", dtype));
    sp_value bias = align_with_channels(o, operation_operand(o, 2, "bias", dtype));
    sp_node node = node_of_kind(o, SP_NODE_LAYER_NORM);
    node.axes = o->spatial_axes;
    node.layer_norm.epsilon = operation_number(o, "epsilon", default_epsilon);
    if (node.axes.count == 0)
        return operation_fail(o, "input", "its input needs a spatial axis");
    return BUILD(o->b, node, o->inputs[0], scale, bias);
}

static sp_value build_local_norm(operation *o)
{
    int64_t size = operation_integer(o, "size", 0);
    if (size < 1)
        return operation_fail(o, "size", "it needs a size of at least 1");
    sp_node node = node_of_kind(o, SP_NODE_LOCAL_NORM);
    node.local_norm.axis = o->channel_axis;
    node.local_norm.before = (size - 1) / 2;
    node.local_norm.after = size / 2;
    node.local_norm.alpha = operation_number(o, "alpha", 1e-4F) / (double)size;
    node.local_norm.beta = operation_number(o, "beta", 0.75);
    node.local_norm.bias = operation_number(o, "bias", 1);
    return BUILD(o->b, node, o->inputs[0]);
}

/* ---- Matrix products ---- */

static sp_value multiply_matrices(operation *o, sp_value a, sp_value b, bool transposes_b,
                                  sp_value bias)
{
    sp_node node = node_of_kind(o, SP_NODE_MATMUL);
    node.matmul.transposes_b = transposes_b;
    if (builder_is_static(o->b, b))
        o->b->current->filter = b;
    o->b->current->bias = bias;
    return builder_node(o->b, node, (const sp_value[]){a, b, bias}, bias ? 3 : 2);
}

static sp_value build_matmul(operation *o)
{
    sp_value b = operation_required(o, 1, "other", operation_input_type(o).dtype);
    return multiply_matrices(o, o->inputs[0], b, false, SP_NO_VALUE);
}

static sp_value scale_by(operation *o, sp_value x, double factor)
{
    sp_dtype dtype = builder_type(o->b, x).dtype;
    if (!x || factor == 1)
        return x;
    if (sp_dtype_kind(dtype) != 'f')
        return operation_decline(o, "it on integers with an alpha or a beta");
    return BUILD(o->b, node_of_kind(o, SP_NODE_MULTIPLY), x,
                 builder_scalar(o->b, dtype, (sp_scalar){.f = factor}));
}

static sp_value build_gemm(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    sp_value a = o->inputs[0], b = operation_required(o, 1, "filter", dtype);
    sp_value c = operation_operand(o, 2, "bias", dtype);
    double alpha = operation_number(o, "alpha", 1), beta = operation_number(o, "beta", 1);
    bool transposes_b = operation_flag(o, "transB", false);
    sp_shape filter = builder_type(o->b, b).shape, added = builder_type(o->b, c).shape;
    if (builder_type(o->b, a).shape.rank != 2 || filter.rank != 2)
        return operation_fail(o, "input", "its input and its filter must each have 2 axes");
    if (operation_flag(o, "transA", false))
        a = BUILD(o->b, ((sp_node){.kind = SP_NODE_TRANSPOSE, .transpose.order = {1, 0}}), a);

    c = beta == 0 ? SP_NO_VALUE : scale_by(o, c, beta);
    bool is_bias = builder_is_static(o->b, c) && alpha == 1 && added.rank == 1 &&
                   added.sizes[0] == filter.sizes[!transposes_b];
    sp_value product = multiply_matrices(o, a, b, transposes_b, is_bias ? c : SP_NO_VALUE);
    product = scale_by(o, product, alpha);
    return c && !is_bias ? BUILD(o->b, node_of_kind(o, SP_NODE_ADD), product, c) : product;
}

static const operator_row rows[] = {
    {"mean", "ReduceMean", build_reduce, 2, SP_REDUCE_MEAN},
    {"sum", "ReduceSum", build_reduce, 2, SP_REDUCE_SUM},
    {"product", "ReduceProd", build_reduce, 2, SP_REDUCE_PRODUCT},
    {"reduce_max", "ReduceMax", build_reduce, 2, SP_REDUCE_MAX},
    {"reduce_min", "ReduceMin", build_reduce, 2, SP_REDUCE_MIN},
    {"reduce_l2", "ReduceL2", build_reduce_l2, 2, SP_REDUCE_SUM},
    {"softmax", "Softmax", build_softmax, 1, false},
    {"log_softmax", "LogSoftmax", build_softmax, 1, true},
    {"batch_norm", "BatchNormalization", build_batch_norm, 5},
    {"layer_norm", "LayerNormalization", build_layer_norm, 3},
    {"instance_norm", "InstanceNormalization", build_instance_norm, 3, .keeps_all_axes = true},
    {"local_norm", "LRN", build_local_norm, 1, .keeps_all_axes = true},
    {"matmul", "MatMul", build_matmul, 2},
    {"dense", "Gemm", build_gemm, 3},
};

const operator_table reducing_operators = {rows, COUNT_OF(rows)};
