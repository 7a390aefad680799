/* Translates to a model of one builtin operator, with NumPy for the steps around it. */
#include "api/frameworks/tflite/port.h"

#include "api/calls/padding.h"
#include "api/frameworks/script.h"
#include "api/frameworks/tensorflow/port.h"
#include "api/frameworks/tflite/dialect.h"

/* TensorFlow Lite has no functions for single operators, so the code begins with one. */
static const char imports[] =
    "import flatbuffers\n"
    "import tensorflow as tf\n"
    "from tensorflow.lite.python import schema_py_generated as schema\n"
    "\n"
    "\n"
    "def table(kind, **members):\n"
    "    made = getattr(schema, kind + \"T\")()\n"
    "    for name, value in members.items():\n"
    "        first, *rest = name.split(\"_\")\n"
    "        setattr(made, first + \"\".join(map(str.title, rest)), value)\n"
    "    return made\n"
    "\n"
    "\n"
    "def builtin(name, kind, inputs, padding, fused_activation_function=\"NONE\", **options):\n"
    "    \"\"\"Runs a model of one operator, whose options are a table of that kind.\"\"\"\n"
    "    options[\"padding\"] = getattr(schema.Padding, padding)\n"
    "    options[\"fused_activation_function\"] = getattr(schema.ActivationFunctionType, "
    "fused_activation_function)\n"
    "    ends = {\"inputs\": list(range(len(inputs))), \"outputs\": [len(inputs)]}\n"
    "    operator = table(\"Operator\", **ends, builtin_options=table(kind, **options))\n"
    "    operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)\n"
    "    tensors = [table(\"Tensor\", shape=t.shape, type=getattr(schema.TensorType, "
    "t.dtype.name.upper())) for t in inputs]\n"
    "    graph = table(\"SubGraph\", **ends, operators=[operator], tensors=[*tensors, "
    "table(\"Tensor\")])\n"
    "    code = table(\"OperatorCode\", builtin_code=getattr(schema.BuiltinOperator, name))\n"
    "    model = table(\"Model\", version=3, subgraphs=[graph], operator_codes=[code], "
    "buffers=[table(\"Buffer\")])\n"
    "    builder = flatbuffers.Builder()\n"
    "    builder.Finish(model.Pack(builder), b\"TFL3\")\n"
    "    kernels = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES\n"
    "    interpreter = tf.lite.Interpreter(model_content=bytes(builder.Output()), "
    "experimental_op_resolver_type=kernels)\n"
    "    interpreter.allocate_tensors()\n"
    "    for index, values in enumerate(inputs):\n"
    "        interpreter.set_tensor(index, values)\n"
    "    interpreter.invoke()\n"
    "    return interpreter.get_tensor(len(inputs))\n";

static bool is_depthwise(const translation *t)
{
    const call *c = t->source;
    if (c->info->family & PER_CHANNEL_CONVS)
        return c->geometry.groups == c->op.channels;
    return c->op.kind == SP_CONV && c->op.channels > 1 && c->geometry.groups == c->op.channels;
}

static void adapt(translation *t)
{
    const sp_op *op = &t->op;
    if (t->source->info->family & MORPHOLOGY)
        t->refusal = "TensorFlow Lite has no builtin grayscale dilation or erosion";
    else if (op->rank != 2)
        t->refusal = "samepad knows only the 2-D operators of TensorFlow Lite";
    else if (op->dtype != SP_FLOAT32)
        t->refusal = "the code for TensorFlow Lite computes in float32; set dtype to that";
    else if (is_pool(t) && is_dilated(op))
        t->refusal = "TensorFlow Lite's pools have no dilation";
    else if (op->kind == SP_CONV_TRANSPOSE && (is_dilated(op) || t->source->geometry.groups > 1))
        t->refusal = "TensorFlow Lite's transposed convolution has no dilation and no groups";
    if (is_depthwise(t))
        t->name = "depthwise_conv2d";
}

static bool spell(translation *t, const sp_op *op)
{
    const sp_axis *y = &op->axes[0], *x = &op->axes[1];
    if (!has_usual_fill(op) || op->ceil_mode || op->divisor)
        return false;
    if (!spell_keyword(t, ROLE_PADDING, (int)op->pad_mode))
        return false;
    spell_integer(t, ROLE_STRIDE_HEIGHT, y->stride);
    spell_integer(t, ROLE_STRIDE_WIDTH, x->stride);
    if (is_pool(t)) {
        spell_integer(t, ROLE_KERNEL_HEIGHT, y->kernel);
        spell_integer(t, ROLE_KERNEL_WIDTH, x->kernel);
    }
    if (is_dilated(op)) {
        spell_integer(t, ROLE_DILATION_HEIGHT, y->dilation);
        spell_integer(t, ROLE_DILATION_WIDTH, x->dilation);
    }
    if (is_depthwise(t))
        json_add_integer(t->args,
                         dialect_parameter_for(&tflite_dialect, DEPTHWISE, ROLE_MULTIPLIER)->name,
                         t->source->geometry.out_channels / op->channels);
    return op->kind != SP_CONV_TRANSPOSE || tensorflow_spell_output_shape(t, op);
}

static bool spell_whole(translation *t)
{
    (void)t;
    return false;
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    const char *how = "";
    if (fill != SP_FILL_CONSTANT)
        how = text_format(t->arena, ", \"%s\"", padding_fill_words[fill]);
    else if (value.u)
        how = text_format(t->arena, ", constant_values=%s", script_number(t, value));
    script_line(t, "%s = np.pad(%s, [[0, 0], %s, %s, [0, 0]]%s)", name, x,
                text_sizes(t->arena, s->axes[0], 2), text_sizes(t->arena, s->axes[1], 2), how);
    return name;
}

/* The operator takes its output's shape as a tensor, and not as an option. */
static const char *apply_transposed(translation *t, const char *name, const char *x, bool with_bias)
{
    translation plain = *t;
    plain.args = cJSON_Duplicate(t->args, true);
    const cJSON *shape = cJSON_DetachItemFromObjectCaseSensitive(
        plain.args, target_parameter(t, ROLE_OUTPUT_SHAPE)->name);
    if (shape)
        script_line(t, "shape = %s", json_print(shape));
    else
        tensorflow_write_output_shape(t, "len(w)");
    script_line(t,
                "%s = builtin(\"TRANSPOSE_CONV\", \"TransposeConvOptions\", "
                "[np.int32(shape), w, %s%s], %s)",
                name, x, with_bias ? ", b" : "", script_arguments(&plain, "[]"));
    return name;
}

static const char *apply(translation *t, const char *name, const char *x, bool with_bias)
{
    if (t->op.kind == SP_CONV_TRANSPOSE)
        return apply_transposed(t, name, x, with_bias);
    const char *builtin = is_depthwise(t) ? "DEPTHWISE_CONV_2D" : "CONV_2D";
    const char *options = is_depthwise(t) ? "DepthwiseConv2D" : "Conv2D", *bias = ", b";
    if (is_pool(t)) {
        builtin = is_maximum(t) ? "MAX_POOL_2D" : "AVERAGE_POOL_2D";
        options = "Pool2D";
        bias = "";
    } else if (!with_bias) { /* The interpreter crashes without one. */
        bias = text_format(t->arena, ", np.zeros(%s.shape[%d], np.float32)", t->filter,
                           is_depthwise(t) ? -1 : 0);
    }
    script_line(t, "%s = builtin(\"%s\", \"%sOptions\", [%s%s%s], %s)", name, builtin, options, x,
                script_filter_argument(t), bias, script_arguments(t, "[]"));
    return name;
}

const framework tflite_framework = {
    .dialect = &tflite_dialect,
    .has_symmetric_filters = true,
    .imports = imports,
    .takes_bias = true,
    .works_on_arrays = true,
    .adapt = adapt,
    .spell = spell,
    .spell_whole = spell_whole,
    .to_tensor = "np.ascontiguousarray",
    .ones_like = "np.ones_like",
    .pad = pad,
    .apply = apply,
};
