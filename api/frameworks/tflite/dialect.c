/* The builtin convolutions and pools of TensorFlow Lite, with the names of its schema. */
#include "api/frameworks/tflite/dialect.h"

#include "api/frameworks/arguments.h"
#include "api/frameworks/tensorflow/dialect.h"

static const keyword pad_modes[] = {
    {"SAME", SP_PAD_SAME},
    {"VALID", SP_PAD_VALID},
    {0},
};

static const keyword activations[] = {
    {"NONE", ACTIVATION_LINEAR},
    {"RELU", ACTIVATION_RELU},
    {"RELU6", ACTIVATION_RELU6},
    {"RELU_N1_TO_1", ACTIVATION_HARD_TANH},
    {0},
};

static const parameter parameters[] = {
    {"padding", "A way to pad, or the [before, after] pairs of a PAD that comes first.",
     ROLE_PADDING, FORWARD_CONVS | POOLS, VALUE_PAIRS, DEFAULT(SP_PAD_SAME), .keywords = pad_modes},
    {"padding", "A way to pad.", ROLE_PADDING, TRANSPOSED, VALUE_WORD, DEFAULT(SP_PAD_SAME),
     .keywords = pad_modes},
    {"stride_h", "The step from one window to the next, down the height.", ROLE_STRIDE_HEIGHT,
     CONVS | POOLS, VALUE_INTEGER, DEFAULT(1)},
    {"stride_w", "The step from one window to the next, across the width.", ROLE_STRIDE_WIDTH,
     CONVS | POOLS, VALUE_INTEGER, DEFAULT(1)},
    {"dilation_h_factor", "The step from one tap to the next, down the height.",
     ROLE_DILATION_HEIGHT, FORWARD_CONVS, VALUE_INTEGER, DEFAULT(1)},
    {"dilation_w_factor", "The step from one tap to the next, across the width.",
     ROLE_DILATION_WIDTH, FORWARD_CONVS, VALUE_INTEGER, DEFAULT(1)},
    {"filter_height", "The window's height.", ROLE_KERNEL_HEIGHT, POOLS, VALUE_INTEGER, REQUIRED},
    {"filter_width", "The window's width.", ROLE_KERNEL_WIDTH, POOLS, VALUE_INTEGER, REQUIRED},
    {"depth_multiplier", "The channels made of each input channel, which are checked.",
     ROLE_MULTIPLIER, DEPTHWISE, VALUE_INTEGER},
    {"output_shape", "The output's shape, as NHWC.", ROLE_OUTPUT_SHAPE, TRANSPOSED, VALUE_SIZES},
    {"fused_activation_function", "A clip to apply to each output cell.", ROLE_FUSED_ACTIVATION,
     CONVS | POOLS, VALUE_WORD, DEFAULT(ACTIVATION_LINEAR), .keywords = activations},
    {0},
};

/* A convolution's filter is (out, kH, kW, in), also when it is transposed. A depthwise filter is
 * (1, kH, kW, out). */
static const int *filter_order(unsigned family)
{
    static const int first_axis_first[] = {0, 3, 1, 2}, last_axis_first[] = {3, 0, 1, 2};
    return family == CONV ? first_axis_first : last_axis_first;
}

/* Leaves *size_out alone if the op has no such argument. */
static bool read_size(call *c, role r, int64_t *size_out)
{
    const parameter *p = c->parameters[r];
    if (!p)
        return true;
    if (!c->args[r] && p->absence == ABSENT_IS_ERROR)
        return FAIL(c->job, SP_VALUE_ERROR, p->name, "%s needs %s", c->info->name, p->name);
    *size_out = p->default_value;
    if (!read_integer(c->job, c->args[r], size_out))
        return false;
    return *size_out >= 1 || refuse_value(c->job, c->args[r], "at least 1");
}

static bool read_axis(call *c, sp_axis *axis, role kernel, role stride, role dilation)
{
    if (!read_size(c, kernel, &axis->kernel))
        return false;
    if (!read_size(c, stride, &axis->stride))
        return false;
    return read_size(c, dilation, &axis->dilation);
}

static bool read_call(call *c)
{
    sp_op *op = &c->op;
    if (!read_axis(c, &op->axes[0], ROLE_KERNEL_HEIGHT, ROLE_STRIDE_HEIGHT, ROLE_DILATION_HEIGHT))
        return false;
    if (!read_axis(c, &op->axes[1], ROLE_KERNEL_WIDTH, ROLE_STRIDE_WIDTH, ROLE_DILATION_WIDTH))
        return false;
    if (!tensorflow_read_padding(c) || !read_options(c))
        return false;
    if (op->pad_mode == SP_PAD_EXPLICIT) /* A pool sees the cells of a PAD as input. */
        op->fill = SP_FILL_CONSTANT;
    if (c->args[ROLE_OUTPUT_SHAPE])
        return tensorflow_read_output_shape(c);
    if (c->info->family == TRANSPOSED)
        extend_to_whole_strides(c);
    return true;
}

static const quantization_rules quantization = {.convolution = SP_ROUND_DOUBLE,
                                                .wide_convolution = SP_ROUND_SINGLE16,
                                                .average = SP_ROUND_AWAY};

const dialect tflite_dialect = {
    .name = "tflite",
    .title = "TensorFlow Lite",
    .aliases = {"litert"},
    .families = CONVS | POOLS,
    .only_2d = true,
    .infers_groups = true,
    .layout = SP_CHANNELS_LAST,
    .filter_layout = SP_TAPS_LAST,
    .filter_order = filter_order,
    .max_pool = {.nan_rule = SP_NAN_IGNORED,
                 .nan_rule_with_indices = SP_NAN_IGNORED,
                 .index_order = SP_INDEX_SPATIAL_CHANNEL},
    .batch_norm_epsilon = 1e-3,
    .quantization = &quantization,
    .parameters = parameters,
    .read = read_call,
    .check = tensorflow_check_output_shape,
};
