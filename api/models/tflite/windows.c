/* TFLite's convolutions and pools, as calls of the tflite dialect, and its fully connected layer.
 */
#include "api/models/windows.h"

#include "api/frameworks/tflite/dialect.h"
#include "api/models/tflite/hybrid.h"
#include "api/models/tflite/readers.h"

#include <float.h>
#include <math.h>

enum { WORK_PER_SCALE = 500 };

/* ---- Arguments ---- */

static bool add_pair(api_job *job, form *f, const char *height, const char *width,
                     const int64_t values[2])
{
    return arguments_print(job, f, height, "%" PRId64, values[0]) &&
           arguments_print(job, f, width, "%" PRId64, values[1]);
}

static bool add_padding(lowering *o, form *f)
{
    const dilation *d = &o->dilation;
    if (d->before[0] || d->after[0] || d->before[1] || d->after[1])
        return arguments_print(o->job, f, "padding",
                               "[[0,0],[%" PRId64 ",%" PRId64 "],[%" PRId64 ",%" PRId64 "],[0,0]]",
                               d->before[0], d->after[0], d->before[1], d->after[1]);
    int padding = o->options->padding;
    if (padding != TFLITE_SAME && padding != TFLITE_VALID) {
        lowering_refuse(o, "its padding must be SAME or VALID");
        return false;
    }
    return arguments_print(o->job, f, "padding", "\"%s\"",
                           padding == TFLITE_SAME ? "SAME" : "VALID");
}

static bool add_geometry(lowering *o, form *f)
{
    const tflite_options *options = o->options;
    int64_t strides[] = {options->strides[0], options->strides[1]};
    int64_t kernel[] = {options->kernel[0], options->kernel[1]};
    int64_t dilations[] = {options->dilations[0], options->dilations[1]};
    if (!add_padding(o, f) || !add_pair(o->job, f, "stride_h", "stride_w", strides))
        return false;
    if (o->row->variant & POOLS)
        return add_pair(o->job, f, "filter_height", "filter_width", kernel);
    if (o->row->variant == TRANSPOSED)
        return true;
    return add_pair(o->job, f, "dilation_h_factor", "dilation_w_factor",
                    o->dilation.rank ? o->dilation.factors : dilations);
}

static bool add_activation(lowering *o, form *f)
{
    static const char *const words[] = {[ACTIVATION_RELU] = "RELU",
                                        [ACTIVATION_RELU6] = "RELU6",
                                        [ACTIVATION_HARD_TANH] = "RELU_N1_TO_1"};
    const activation *clip;
    if (!lowering_activation(o, &clip))
        return false;
    return !clip ||
           arguments_print(o->job, f, "fused_activation_function", "\"%s\"", words[clip->kind]);
}

/* Nine digits give back the same float32. */
static bool add_scaling(api_job *job, form *f, const char *scale, const char *zero_point,
                        const net_tensor *t)
{
    sp_scaling scaling = net_tensor_scaling(t);
    return arguments_print(job, f, scale, "%.9g", scaling.scale) &&
           arguments_print(job, f, zero_point, "%" PRId32, scaling.zero_point);
}

/* Adds an argument that is a list, and returns the room for its elements. */
static void *add_list(api_job *job, form *f, const char *name, sp_dtype dtype, int64_t count)
{
    tensor *list;
    if (!ALLOCATE(job, list, 1))
        return NULL;
    *list = (tensor){name, dtype, .typed = true, .rank = 1, .shape = {count}, .count = count};
    return form_add(job, f, (field){name, .binary = list}) ? tensor_allocate(job, list) : NULL;
}

/* A call needs positive scales. The smallest one gives the same multiplier as 0 does. */
static bool add_filter_scaling(api_job *job, form *f, const net_tensor *filter)
{
    int64_t count = filter->scale_count;
    if (!job_charge_work(job, (double)count * WORK_PER_SCALE))
        return false;
    float *scales = add_list(job, f, "filter_scale", SP_FLOAT32, count);
    int32_t *zero_points = scales ? add_list(job, f, "filter_zero_point", SP_INT32, count) : NULL;
    for (int64_t i = 0; zero_points && i < count && job_tick(job, 1); i++) {
        scales[i] = filter->scales[i] > 0 ? filter->scales[i] : FLT_MIN;
        zero_points[i] = net_tensor_zero_point(filter, i);
    }
    return zero_points && !job->stopped;
}

static bool add_quantization(lowering *o, form *f, const net_tensor *x, const net_tensor *filter)
{
    if (x->scale_count != 1 || filter->scale_count == 0) {
        lowering_refuse(o, "its output is quantized, so its input and its filter need scales");
        return false;
    }
    if (!add_scaling(o->job, f, "input_scale", "input_zero_point", x))
        return false;
    if (!add_scaling(o->job, f, "output_scale", "output_zero_point", o->output))
        return false;
    if (o->rounding && !form_add(o->job, f, *o->rounding))
        return false;
    return add_filter_scaling(o->job, f, filter);
}

/* ---- Filters ---- */

/* Several scales must be those of the output channels. */
static bool check_filter(lowering *o, const net_tensor *filter, int rank, int output_axis)
{
    if (lowering_rank(o, filter->value) != rank)
        lowering_refuse(o, "its filter must have %d axes", rank);
    else if (filter->scale_count > 1 && filter->axis != output_axis)
        lowering_refuse(o, "its filter's scales must be those of axis %d", output_axis);
    return !o->refusal;
}

static bool is_hybrid(const lowering *o, const net_tensor *filter)
{
    return !lowering_is_quantized(o) && filter->scale_count > 0;
}

/* The first hybrid files called their signed weights uint8. */
static sp_value dequantize_filter(lowering *o, const net_tensor *filter)
{
    net_tensor stored = *filter;
    if (stored.type.dtype == SP_UINT8 && stored.data) {
        stored.type.dtype = SP_INT8;
        stored.value = builder_constant(o->b, SP_INT8, stored.type.shape, stored.data);
    }
    stored.zero_point_count = 0;
    return lowering_dequantize(o, &stored);
}

static sp_value add_window(lowering *o, const char *name, form *arguments, window_operands operands)
{
    if (!window_read(o->b, op_find(text_of(name)), &tflite_dialect, arguments, &operands))
        return SP_NO_VALUE;
    return window_add(o->b, &operands);
}

/* ---- Ops ---- */

/* TFLite pools the integers as they are, and reads the output's scale only for the activation. */
sp_value tflite_pool(lowering *o)
{
    form arguments = {0};
    if (!add_geometry(o, &arguments) || !add_activation(o, &arguments))
        return SP_NO_VALUE;
    if (lowering_is_quantized(o) &&
        !add_scaling(o->job, &arguments, "input_scale", "input_zero_point", o->output))
        return SP_NO_VALUE;
    return add_window(o, o->row->our_name, &arguments, (window_operands){lowering_input(o, 0)});
}

static void make_hybrid(lowering *o, const net_tensor *filter, window_operands *operands)
{
    hybrid_levels levels = ASYMMETRIC_LEVELS;
    const sp_shape *declared = &lowering_tensor(o, 0)->type.shape;
    if (o->row->variant == CONV && declared->rank > 0)
        levels = hybrid_levels_of_conv(filter, declared->sizes[declared->rank - 1]);
    operands->input = hybrid_round_input(o, operands->input, 1, levels);
    operands->filter = dequantize_filter(o, filter);
}

/* TRANSPOSE_CONV has its output's shape first, and its input third. */
sp_value tflite_convolution(lowering *o)
{
    bool is_transposed = o->row->variant == TRANSPOSED, is_1d = o->dilation.rank == 1;
    const net_tensor *x = lowering_tensor(o, is_transposed ? 2 : 0);
    const net_tensor *filter = lowering_tensor(o, 1);
    window_operands operands = {x->value, filter->value, lowering_input(o, is_transposed ? 3 : 2),
                                is_transposed ? lowering_input(o, 0) : SP_NO_VALUE};
    form arguments = {0};
    if (!check_filter(o, filter, 4, o->row->variant == DEPTHWISE ? 3 : 0))
        return SP_NO_VALUE;
    if (!add_geometry(o, &arguments) || !add_activation(o, &arguments))
        return SP_NO_VALUE;
    if (lowering_is_quantized(o) && !add_quantization(o, &arguments, x, filter))
        return SP_NO_VALUE;
    if (is_1d)
        operands.input = lowering_on_axis(o, SP_NODE_UNSQUEEZE, operands.input, 1);
    if (is_hybrid(o, filter))
        make_hybrid(o, filter, &operands);
    sp_value y = add_window(o, o->row->our_name, &arguments, operands);
    return y && is_1d ? lowering_on_axis(o, SP_NODE_SQUEEZE, y, 1) : y;
}

/* ---- Fully connected layers ---- */

/* The rows become the cells of one image, and the layer a 1x1 convolution. */
static sp_value multiply_quantized(lowering *o, int64_t outputs, int64_t depth)
{
    const net_tensor *x = lowering_tensor(o, 0), *filter = lowering_tensor(o, 1);
    form arguments = {0};
    if (!add_activation(o, &arguments) || !add_quantization(o, &arguments, x, filter))
        return SP_NO_VALUE;
    window_operands operands = {
        lowering_reshape(o, x->value, (sp_shape){4, {1, 1, SP_ANY_SIZE, depth}}),
        lowering_reshape(o, filter->value, (sp_shape){4, {outputs, 1, 1, depth}}),
        lowering_input(o, 2)};
    sp_value y = add_window(o, "conv2d", &arguments, operands);
    step *s = o->b->current;
    s->op = o->row->our_name;
    s->filter = filter->value;
    s->window = NULL;
    s->reports_padding = false;
    return y ? lowering_reshape(o, y, (sp_shape){2, {SP_ANY_SIZE, outputs}}) : y;
}

static sp_value multiply_floats(lowering *o, int64_t depth)
{
    const net_tensor *filter = lowering_tensor(o, 1);
    step *s = o->b->current;
    const activation *clip;
    if (!lowering_activation(o, &clip))
        return SP_NO_VALUE;
    sp_value rows = lowering_reshape(o, lowering_input(o, 0), (sp_shape){2, {SP_ANY_SIZE, depth}});
    s->filter = filter->value;
    s->bias = lowering_input(o, 2);
    if (is_hybrid(o, filter)) {
        bool is_asymmetric = o->options->asymmetric_inputs;
        rows = hybrid_round_input(o, rows, 1, is_asymmetric ? ASYMMETRIC_LEVELS : SYMMETRIC_LEVELS);
        s->filter = dequantize_filter(o, filter);
    }
    sp_node product = {SP_NODE_MATMUL, .matmul.transposes_b = true};
    return builder_activation(o->b, clip, BUILD(o->b, product, rows, s->filter, s->bias));
}

/* Gives the rows of `y` the axes that the input has before its last. */
static sp_value restore_axes(lowering *o, sp_value y, int64_t outputs)
{
    builder *b = o->b;
    sp_value sizes = BUILD(b, (sp_node){SP_NODE_SHAPE}, lowering_input(o, 0));
    sizes =
        BUILD(b, (sp_node){SP_NODE_SLICE}, sizes, lowering_list_of(o, 0), lowering_list_of(o, -1));
    sizes = lowering_binary(o, SP_NODE_CONCAT, sizes, lowering_list_of(o, outputs));
    return lowering_binary(o, SP_NODE_RESHAPE, y, sizes);
}

sp_value tflite_fully_connected(lowering *o)
{
    const net_tensor *filter = lowering_tensor(o, 1);
    if (o->options->weights_format != 0)
        return lowering_refuse(o, "shuffled weights are not supported");
    if (!check_filter(o, filter, 2, 0))
        return SP_NO_VALUE;
    sp_shape shape = builder_type(o->b, filter->value).shape;
    int64_t outputs = shape.sizes[0], depth = shape.sizes[1];
    if (outputs < 1 || depth < 1)
        return lowering_refuse(o, "its filter must have a fixed shape, and not be empty");
    sp_value y = lowering_is_quantized(o) ? multiply_quantized(o, outputs, depth)
                                          : multiply_floats(o, depth);
    bool keeps_axes = o->options->keep_dims && lowering_rank(o, lowering_input(o, 0)) != 2;
    return y && keeps_axes ? restore_axes(o, y, outputs) : y;
}
