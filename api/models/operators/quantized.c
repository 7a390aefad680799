/* The operators on quantized tensors, among them ONNX Runtime's own. */
#include "api/frameworks/onnx/dialect.h"
#include "api/models/operators/tables.h"
#include "api/models/operators/window.h"

#define MICROSOFT .domain = "com.microsoft", .only_in_files = true

static bool is_quantized_type(sp_dtype dtype)
{
    return dtype == SP_INT8 || dtype == SP_UINT8;
}

/* ---- To integers and back ---- */

static sp_node read_conversion(operation *o, sp_node_kind kind)
{
    sp_node node = {.kind = kind, .quantize.axis = operation_axis(o, "axis", o->channel_axis)};
    if (operation_integer(o, "block_size", 0) != 0)
        operation_decline(o, "it with a block_size");
    return node;
}

static sp_value build_quantize(operation *o)
{
    sp_node node = read_conversion(o, SP_NODE_QUANTIZE);
    sp_dtype dtype = operation_dtype(o, "output_dtype", SP_UINT8);
    sp_value scale = operation_required(o, 1, "scale", operation_input_type(o).dtype);
    sp_value zero_point = operation_operand(o, 2, "zero_point", dtype);
    node.quantize.dtype = zero_point ? builder_type(o->b, zero_point).dtype : dtype;
    operation_take(o, "saturate"); /* It concerns only 8-bit floats. */
    tensor s = operation_tensor(o, scale), z = operation_tensor(o, zero_point);
    if (s.data && s.count == 1 && sp_dtype_kind(s.dtype) == 'f')
        o->b->current->scaling = (sp_scaling){
            (float)tensor_at(&s, 0).f, z.data && z.count == 1 ? (int32_t)tensor_at(&z, 0).i : 0};
    return BUILD(o->b, node, o->inputs[0], scale, zero_point);
}

static sp_value build_dequantize(operation *o)
{
    sp_node node = read_conversion(o, SP_NODE_DEQUANTIZE);
    sp_value scale = operation_required(o, 1, "scale", SP_FLOAT32);
    sp_value zero_point = operation_operand(o, 2, "zero_point", operation_input_type(o).dtype);
    sp_dtype dtype = builder_type(o->b, scale).dtype;
    if (operation_dtype(o, "output_dtype", dtype) != dtype)
        return operation_decline(o, "it with an output_dtype other than its scale's");
    return BUILD(o->b, node, o->inputs[0], scale, zero_point);
}

/* ---- Scales and zero points ---- */

static sp_value input_at(const operation *o, int index)
{
    return index < o->input_count ? o->inputs[index] : SP_NO_VALUE;
}

/* Describes the input at `index` with its data. Its `data` is NULL if it is absent. */
static tensor read_known(operation *o, int index)
{
    tensor t = operation_tensor(o, input_at(o, index));
    if (input_at(o, index) && !t.data)
        operation_decline(o, "it unless the file holds its scales and zero points");
    return t;
}

/* Reads the scale at `index` and the zero point after it, which may be absent. */
static sp_scaling read_scaling(operation *o, int index)
{
    tensor scale = read_known(o, index), zero_point = read_known(o, index + 1);
    bool is_valid = scale.data && scale.count == 1 && sp_dtype_kind(scale.dtype) == 'f';
    if (zero_point.data)
        is_valid &= zero_point.count == 1 && is_quantized_type(zero_point.dtype);
    if (is_valid)
        return (sp_scaling){(float)tensor_at(&scale, 0).f,
                            zero_point.data ? (int32_t)tensor_at(&zero_point, 0).i : 0};
    operation_fail(o, NULL, "its inputs %d and %d must be one scale and one 8-bit zero point",
                   index, index + 1);
    return (sp_scaling){0};
}

/* ---- Convolutions and matrix products ---- */

/* The places of a node's inputs. A zero point follows each scale. */
typedef struct product_inputs {
    int input_scale, filter, filter_scale, output_scale, bias;
} product_inputs;

static void pass_tensor(operation *o, form *arguments, role r, int index)
{
    api_job *job = o->b->job;
    tensor known = read_known(o, index), *t;
    if (!known.data || !operation_note(o, ALLOCATE(job, t, 1)))
        return;
    *t = known;
    const char *name = dialect_parameter_for(&onnx_dialect, CONV, r)->name;
    operation_note(o, form_add(job, arguments, (field){.name = name, .binary = t}));
}

static sp_value convolve(operation *o, const product_inputs *at, sp_value input, sp_value filter)
{
    api_job *job = o->b->job;
    form more = {0};
    pass_tensor(o, &more, ROLE_INPUT_SCALE, at->input_scale);
    pass_tensor(o, &more, ROLE_INPUT_ZERO_POINT, at->input_scale + 1);
    pass_tensor(o, &more, ROLE_FILTER_SCALE, at->filter_scale);
    pass_tensor(o, &more, ROLE_FILTER_ZERO_POINT, at->filter_scale + 1);
    pass_tensor(o, &more, ROLE_OUTPUT_SCALE, at->output_scale);
    pass_tensor(o, &more, ROLE_OUTPUT_ZERO_POINT, at->output_scale + 1);
    sp_value zero_point = input_at(o, at->output_scale + 1);
    if (!zero_point)
        return operation_decline(o, "it without the output's scale and zero point");
    sp_dtype output = builder_type(o->b, zero_point).dtype;
    if (output != builder_type(o->b, input).dtype)
        operation_note(
            o, arguments_print(job, &more, "output_dtype", "\"%s\"", sp_dtype_name(output)));
    if (o->rounding)
        operation_note(o, form_add(job, &more, *o->rounding));
    o->uses_rounding = true;
    window_operands operands = {input, filter};
    operands.bias = operation_static(o, input_at(o, at->bias), "the bias");
    return operation_window(o, CONV, &operands, &more);
}

static sp_value read_filter(operation *o, const product_inputs *at)
{
    sp_value filter = operation_required(o, at->filter, "a filter", OWN_DTYPE);
    if (builder_type(o->b, filter).shape.rank != operation_input_type(o).shape.rank)
        return operation_decline(o, "it unless its filter has as many axes as its input");
    return operation_static(o, filter, "the filter");
}

static sp_value build_conv(operation *o)
{
    static const product_inputs at = {1, 3, 4, 6, 8};
    return convolve(o, &at, o->inputs[0], read_filter(o, &at));
}

/* A product of matrices is a convolution over one cell. */
static sp_value multiply(operation *o, const product_inputs *at, bool transposes_filter)
{
    const sp_node transpose = {.kind = SP_NODE_TRANSPOSE, .transpose.order = {1, 0}};
    const sp_node add_cell = {.kind = SP_NODE_UNSQUEEZE, .axes = {1, {2}}};
    const sp_node drop_cell = {.kind = SP_NODE_SQUEEZE, .axes = {1, {2}}};
    builder *b = o->b;
    if (operation_input_type(o).shape.rank != 2)
        return operation_decline(o, "it unless its inputs have 2 axes");
    if (o->arguments.count > 0) /* operation_build() refuses them */
        return SP_NO_VALUE;
    sp_value filter = read_filter(o, at);
    filter = BUILD(b, add_cell, transposes_filter ? filter : BUILD(b, transpose, filter));
    sp_value product = convolve(o, at, BUILD(b, add_cell, o->inputs[0]), filter);
    b->current->op = o->row->name;
    b->current->window = NULL;
    b->current->reports_padding = false;
    return BUILD(b, drop_cell, product);
}

static sp_value build_matmul(operation *o)
{
    return multiply(o, &(product_inputs){1, 3, 4, 6, 8}, false);
}

static sp_value build_gemm(operation *o)
{
    if (operation_number(o, "alpha", 1) != 1 || operation_flag(o, "transA", false))
        return operation_decline(o, "it with transA, or an alpha other than 1");
    return multiply(o, &(product_inputs){1, 3, 4, 7, 6}, operation_flag(o, "transB", false));
}

/* ---- The others ---- */

/* Adds a node for `count` tensors from the input `first` on. Each is followed by its scale and its
 * zero point. */
static sp_value add_scaled(operation *o, sp_node node, int first, int count, int output_scale)
{
    sp_value *inputs;
    sp_scaling *scalings;
    if (!operation_note(o, ALLOCATE(o->b->job, inputs, count + 1)))
        return SP_NO_VALUE;
    if (!operation_note(o, ALLOCATE(o->b->job, scalings, count + 1)))
        return SP_NO_VALUE;
    for (int i = 0; i < count; i++) {
        inputs[i] = input_at(o, first + 3 * i);
        scalings[i] = read_scaling(o, first + 3 * i + 1);
    }
    node.quantized = (sp_quantized){SP_IN_FLOAT, scalings, read_scaling(o, output_scale)};
    o->b->current->scaling = node.quantized.output;
    return builder_node(o->b, node, inputs, count);
}

static sp_value build_binary(operation *o)
{
    return add_scaled(o, (sp_node){.kind = (sp_node_kind)o->row->variant}, 0, 2, 6);
}

static sp_value build_function(operation *o)
{
    sp_node node = {.kind = SP_NODE_FUNCTION, .function.kind = (sp_function)o->row->variant};
    if (node.function.kind == SP_FUNCTION_LEAKY_RELU)
        node.function.alpha = operation_number(o, "alpha", 0.01F);
    return add_scaled(o, node, 0, 1, 3);
}

static sp_value build_concat(operation *o)
{
    sp_node node = {.kind = SP_NODE_CONCAT, .concat.axis = operation_axis(o, "axis", 1)};
    return add_scaled(o, node, 2, o->input_count / 3, 0);
}

static sp_value build_global_average(operation *o)
{
    sp_node node = {.kind = SP_NODE_REDUCE, .reduce = {SP_REDUCE_MEAN, true}};
    bool is_channels_last = operation_flag(o, "channels_last", false);
    node.axes = o->spatial_axes;
    for (int i = 0; i < node.axes.count; i++)
        node.axes.items[i] -= is_channels_last;
    if (node.axes.count == 0)
        return operation_fail(o, NULL, "its input needs a spatial axis");
    return add_scaled(o, node, 0, 1, 3);
}

static const operator_row rows[] = {
    {"quantize", "QuantizeLinear", build_quantize, 3},
    {"dequantize", "DequantizeLinear", build_dequantize, 3},
    {"quantize", "QuantizeLinear", build_quantize, 3, MICROSOFT},
    {"dequantize", "DequantizeLinear", build_dequantize, 3, MICROSOFT},
    {"conv", "QLinearConv", build_conv, 9, .only_in_files = true},
    {"matmul", "QLinearMatMul", build_matmul, 8, .only_in_files = true},
    {"dense", "QGemm", build_gemm, 9, MICROSOFT},
    {"add", "QLinearAdd", build_binary, 8, SP_NODE_ADD, MICROSOFT},
    {"multiply", "QLinearMul", build_binary, 8, SP_NODE_MULTIPLY, MICROSOFT},
    {"sigmoid", "QLinearSigmoid", build_function, 5, SP_FUNCTION_SIGMOID, MICROSOFT},
    {"leaky_relu", "QLinearLeakyRelu", build_function, 5, SP_FUNCTION_LEAKY_RELU, MICROSOFT},
    {"concat", "QLinearConcat", build_concat, MANY, MICROSOFT},
    {"global_avg_pool", "QLinearGlobalAveragePool", build_global_average, 5, MICROSOFT},
};

const operator_table quantized_operators = {rows, COUNT_OF(rows)};
