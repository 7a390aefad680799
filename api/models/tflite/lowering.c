#include "api/models/tflite/lowering.h"

#include <stdarg.h>
#include <stdio.h>

sp_value lowering_refuse(lowering *o, const char *format, ...)
{
    char reason[sizeof o->job->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!o->refusal)
        o->refusal = text_copy(o->job->arena, text_of(reason));
    return SP_NO_VALUE;
}

/* ---- Operands ---- */

const net_tensor *lowering_tensor(const lowering *o, int input)
{
    return input < o->inputs.count ? o->inputs.items[input] : NULL;
}

sp_value lowering_input(const lowering *o, int input)
{
    const net_tensor *t = lowering_tensor(o, input);
    return t ? t->value : SP_NO_VALUE;
}

bool lowering_integers(lowering *o, int input, const char *what, int most, fixed_integers *list)
{
    sp_value value = lowering_input(o, input);
    sp_tensor_type type = builder_type(o->b, value);
    const void *data = sp_graph_known_data(o->b->p->graph, value);
    int64_t count = 1;
    for (int i = 0; data && i < type.shape.rank; i++)
        count *= type.shape.sizes[i];
    if (!data || sp_dtype_kind(type.dtype) != 'i' || count > most) {
        lowering_refuse(o, "its %s must be at most %d constant integers", what, most);
        return false;
    }
    list->count = (int)count;
    for (int i = 0; i < list->count; i++)
        list->values[i] = sp_load(type.dtype, data, i).i;
    return true;
}

bool lowering_axis(lowering *o, int input, int rank, int *axis_out)
{
    fixed_integers axis = {0};
    if (!lowering_integers(o, input, "axis", 1, &axis))
        return false;
    if (axis.count == 0 || axis.values[0] < -rank || axis.values[0] >= rank) {
        lowering_refuse(o, "its axis must be in %d..%d", -rank, rank - 1);
        return false;
    }
    *axis_out = (int)(axis.values[0] + rank) % rank;
    return true;
}

bool lowering_activation(lowering *o, const activation **activation_out)
{
    static const activation_kind kinds[] = {
        [TFLITE_NO_ACTIVATION] = ACTIVATION_LINEAR,
        [TFLITE_RELU] = ACTIVATION_RELU,
        [TFLITE_RELU_N1_TO_1] = ACTIVATION_HARD_TANH,
        [TFLITE_RELU6] = ACTIVATION_RELU6,
    };
    int code = o->options->activation;
    if (code < 0 || code >= COUNT_OF(kinds)) {
        lowering_refuse(o, "its fused activation must be NONE, RELU, RELU6 or RELU_N1_TO_1");
        return false;
    }
    *activation_out = activation_of_kind(kinds[code]);
    return true;
}

/* ---- Arithmetic ---- */

static void clamp_output(const net_tensor *output, const activation *clip, sp_quantized *q)
{
    sp_op op = {.kind = SP_CONV, .dtype = output->type.dtype};
    op.quantization = (sp_quantization){SP_ROUND_DOUBLE, .output_scale = q->output.scale,
                                        .output_zero_point = q->output.zero_point};
    sp_bounds bounds = sp_activation_bounds(&op, (float)clip->low, (float)clip->high);
    q->clamps = true;
    q->low = (int32_t)bounds.low;
    q->high = (int32_t)bounds.high;
}

sp_value lowering_compute(lowering *o, sp_node node, const sp_value *values, int count,
                          const activation *clip)
{
    if (!lowering_is_quantized(o))
        return builder_activation(o->b, clip, builder_node(o->b, node, values, count));
    sp_scaling scalings[ANY_NUMBER];
    for (int i = 0; i < count; i++) {
        const net_tensor *t = lowering_tensor(o, i);
        bool is_parameter = node.kind == SP_NODE_RESIZE && i > 0;
        if (!is_parameter && (!t || t->scale_count != 1))
            return lowering_refuse(o, "its output is quantized, so each input needs one scale");
        scalings[i] = is_parameter ? (sp_scaling){0} : net_tensor_scaling(t);
    }
    node.quantized = (sp_quantized){SP_IN_FIXED_POINT, scalings, net_tensor_scaling(o->output)};
    if (clip)
        clamp_output(o->output, clip, &node.quantized);
    o->b->current->activation = clip;
    return builder_node(o->b, node, values, count);
}

sp_value lowering_dequantize(lowering *o, const net_tensor *t)
{
    sp_dtype dtype = t->type.dtype;
    void *zero_points = job_allocate_zeroed(o->job, (size_t)t->scale_count * sp_dtype_size(dtype));
    for (int64_t i = 0; zero_points && i < t->scale_count && job_tick(o->job, 1); i++)
        sp_store(dtype, zero_points, i, (sp_scalar){.i = net_tensor_zero_point(t, i)});
    if (!zero_points || o->job->stopped)
        return SP_NO_VALUE;
    sp_shape shape = {t->scale_count > 1, {t->scale_count}};
    sp_node node = {SP_NODE_DEQUANTIZE, .quantize.axis = t->axis};
    return BUILD(o->b, node, t->value, builder_constant(o->b, SP_FLOAT32, shape, t->scales),
                 builder_constant(o->b, dtype, shape, zero_points));
}

/* ---- Single nodes ---- */

sp_value lowering_binary(lowering *o, sp_node_kind kind, sp_value a, sp_value b)
{
    return BUILD(o->b, (sp_node){kind}, a, b);
}

sp_value lowering_function(lowering *o, sp_function kind, sp_value x)
{
    sp_node node = {SP_NODE_FUNCTION, .function.kind = kind};
    return BUILD(o->b, node, x);
}

sp_value lowering_on_axis(lowering *o, sp_node_kind kind, sp_value x, int axis)
{
    sp_node node = {kind, .axes = {1, {axis}}};
    return BUILD(o->b, node, x);
}

sp_value lowering_reshape(lowering *o, sp_value x, sp_shape shape)
{
    sp_node node = {SP_NODE_RESHAPE, .reshape = shape};
    return BUILD(o->b, node, x);
}

sp_value lowering_float(lowering *o, double value)
{
    return builder_scalar(o->b, SP_FLOAT32, (sp_scalar){.f = value});
}

sp_value lowering_list_of(lowering *o, int64_t only_element)
{
    return builder_integers(o->b, &only_element, 1);
}
