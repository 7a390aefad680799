/* Translates to tf.nn, as it runs on a CPU. */
#include "api/frameworks/tensorflow/port.h"

#include "api/frameworks/script.h"
#include "api/frameworks/tensorflow/dialect.h"
#include "api/request/json.h"

static void adapt(translation *t)
{
    const sp_geometry *geometry = &t->source->geometry;
    sp_op *op = &t->op;
    if (t->source->info->family & MORPHOLOGY && op->rank != 2)
        t->refusal = "TensorFlow has dilation and erosion in two dimensions only";
    /* On a CPU, these ops have neither groups nor dilation. */
    bool limited = op->kind == SP_CONV_TRANSPOSE || (op->kind == SP_CONV && op->rank == 3);
    t->splits_groups = limited && geometry->groups > 1;
    t->dilates_filter = limited && is_dilated(op);
    for (int i = 0; i < op->rank && t->dilates_filter; i++) {
        op->axes[i].kernel = geometry->axes[i].effective_kernel;
        op->axes[i].dilation = 1;
    }
    t->depthwise = op->kind == SP_CONV && op->rank == 2 && op->channels > 1 &&
                   geometry->groups == op->channels && op->axes[0].stride == op->axes[1].stride &&
                   !is_dilated(op);
    t->name = t->depthwise ? "depthwise_conv2d" : t->name;
}

static bool spell_pairs(translation *t, const sp_op *op)
{
    cJSON *pairs = spell_value(t, ROLE_PADDING, cJSON_CreateArray());
    json_add_integers(pairs, NULL, (int64_t[]){0, 0}, 2);
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        if (is_pool(t) && (axis->before >= axis->kernel || axis->after >= axis->kernel))
            return false;
        json_add_integers(pairs, NULL, (int64_t[]){axis->before, axis->after}, 2);
    }
    json_add_integers(pairs, NULL, (int64_t[]){0, 0}, 2);
    return op->rank == 2 && (op->kind == SP_CONV || op->kind == SP_MAX_POOL);
}

/* Without output_shape, the size is Keras's. */
bool tensorflow_spell_output_shape(translation *t, const sp_op *op)
{
    bool usual = true;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        int64_t gap = axis->stride > axis->kernel ? axis->stride - axis->kernel : 0;
        if (axis->output_padding >= axis->stride ||
            (axis->output && (axis->output - 1) / axis->stride != axis->input - 1))
            return false;
        usual &= op->pad_mode == SP_PAD_SAME ? !axis->output : axis->output_padding == gap;
    }
    if (usual || (!t->arguments_suffice && !op->axes[0].output))
        return true;
    t->fixed_size = true;
    cJSON *shape = spell_value(t, ROLE_OUTPUT_SHAPE, cJSON_CreateArray());
    json_add_integer(shape, NULL, op->batch);
    for (int i = 0; i < op->rank; i++)
        json_add_integer(shape, NULL, t->source->geometry.axes[i].output);
    json_add_integer(shape, NULL, op->out_channels / op->groups);
    return true;
}

/* Spells the stride or the dilation as a list that covers the batch and channel axes too. */
static void spell_all_axes(translation *t, role r, const sp_op *op)
{
    const parameter *p = target_parameter(t, r);
    /* tf.nn.conv1d alone takes its stride under the singular name. */
    bool is_singular = r == ROLE_STRIDE && op->kind == SP_CONV && op->rank == 1;
    int64_t sizes[SP_MAX_RANK + 2] = {1, 1, 1, 1, 1};
    for (int i = 0; i < op->rank; i++)
        sizes[i + 1] = r == ROLE_DILATION ? op->axes[i].dilation : op->axes[i].stride;
    json_add_integers(t->args, is_singular ? p->aliases[0] : p->name, sizes, op->rank + 2);
}

static bool spell(translation *t, const sp_op *op)
{
    bool morphs = t->source->info->family & MORPHOLOGY;
    if (!has_usual_fill(op) || op->ceil_mode || op->divisor)
        return false;
    if (is_pool(t) && is_dilated(op)) /* apply() uses tf.nn.pool on a padded input. */
        return !t->arguments_suffice;
    if (is_pool(t))
        SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    spell_all_axes(t, ROLE_STRIDE, op);
    if (morphs || is_dilated(op))
        spell_all_axes(t, ROLE_DILATION, op);
    if (morphs)
        spell_value(t, ROLE_DATA_FORMAT, cJSON_CreateStringReference("NHWC"));
    if (op->pad_mode == SP_PAD_EXPLICIT)
        return spell_pairs(t, op);
    /* In three dimensions, TensorFlow shifts the windows where SAME's total is negative. */
    bool shifts = op->rank == 3 && skips_cells(op);
    if (op->pad_mode != SP_PAD_VALID && (op->pad_mode != SP_PAD_SAME || shifts))
        return false;
    spell_keyword(t, ROLE_PADDING, (int)op->pad_mode);
    return op->kind != SP_CONV_TRANSPOSE || tensorflow_spell_output_shape(t, op);
}

static bool spell_whole(translation *t)
{
    if (!is_global(t))
        return false;
    name_global_pool(t);
    json_add(t->args, "keepdims", cJSON_CreateBool(!t->source->drops_axes));
    t->arguments_suffice = true;
    return true;
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    const char *pairs = "[0, 0]",
               *how = fill == SP_FILL_REFLECT ? ", \"REFLECT\"" : ", \"SYMMETRIC\"";
    if (fill == SP_FILL_CONSTANT)
        how = value.u ? text_format(t->arena, ", constant_values=%s", script_number(t, value)) : "";
    else if (fill == SP_FILL_EDGE || fill == SP_FILL_WRAP || !is_narrow(t, s))
        return script_gather(t, x, s, fill, "tf.gather");
    for (int i = 0; i < t->op.rank; i++)
        pairs = text_format(t->arena, "%s, %s", pairs, text_sizes(t->arena, s->axes[i], 2));
    script_line(t, "%s = tf.pad(%s, [%s, [0, 0]]%s)", name, x, pairs, how);
    return name;
}

static const char *dilated_pool(translation *t, const char *x)
{
    int64_t kernel[SP_MAX_RANK], dilation[SP_MAX_RANK];
    const char *slices = ":";
    for (int i = 0; i < t->op.rank; i++) {
        kernel[i] = t->op.axes[i].kernel;
        dilation[i] = t->op.axes[i].dilation;
        slices = text_format(t->arena, "%s, ::%" PRId64, slices, t->op.axes[i].stride);
    }
    return text_format(t->arena, "tf.nn.pool(%s, %s, \"%s\", dilations=%s)[%s]", x,
                       text_sizes(t->arena, kernel, t->op.rank),
                       t->op.kind == SP_MAX_POOL ? "MAX" : "AVG",
                       text_sizes(t->arena, dilation, t->op.rank), slices);
}

void tensorflow_write_output_shape(translation *t, const char *channels)
{
    const char *sizes = "";
    for (int i = 0; i < t->op.rank; i++) {
        const sp_axis *axis = &t->op.axes[i];
        int64_t more =
            t->op.pad_mode == SP_PAD_SAME ? axis->stride : axis->kernel + axis->output_padding;
        sizes = text_format(t->arena, "%s(x.shape[%d] - 1) * %" PRId64 " + %" PRId64 ", ", sizes,
                            i + 1, axis->stride, more);
    }
    script_line(t, "shape = [x.shape[0], %s%s]", sizes, channels);
}

static const char *transposed(translation *t, const char *x)
{
    if (!t->fixed_size)
        tensorflow_write_output_shape(t, "w.shape[-2]");
    return text_format(t->arena, "tf.nn.conv%dd_transpose(%s, w, %s%s)", t->op.rank, x,
                       t->fixed_size ? "" : "shape, ", script_arguments(t, "[]"));
}

static const char *apply(translation *t, const char *name, const char *x, bool with_bias)
{
    (void)with_bias;
    if (t->is_whole) {
        script_line(t, "%s = tf.reduce_%s(%s, %s, keepdims=True)", name,
                    is_maximum(t) ? "max" : "mean", x, script_spatial_axes(t, t->op.layout));
        return name;
    }
    const char *result = is_pool(t) && is_dilated(&t->op) ? dilated_pool(t, x)
                         : t->op.kind == SP_CONV_TRANSPOSE
                             ? transposed(t, x)
                             : text_format(t->arena, "tf.nn.%s(%s%s, %s)", t->name, x,
                                           script_filter_argument(t), script_arguments(t, "[]"));
    if (t->splits_groups) {
        script_line(t, "groups = zip(tf.split(x, %" PRId64 ", -1), tf.split(w, %" PRId64 ", -1))",
                    t->op.groups, t->op.groups);
        result = text_format(t->arena, "tf.concat([%s for x, w in groups], -1)", result);
    }
    script_line(t, "%s = %s", name, result);
    return name;
}

const framework tensorflow_framework = {
    .dialect = &tensorflow_dialect,
    .imports = "import tensorflow as tf\n",
    .adapt = adapt,
    .spell = spell,
    .spell_whole = spell_whole,
    .to_tensor = "tf.constant",
    .ones_like = "tf.ones_like",
    .activations = {[ACTIVATION_RELU] = "tf.nn.relu",
                    [ACTIVATION_RELU6] = "tf.nn.relu6",
                    [ACTIVATION_HARD_TANH] = "tf.keras.activations.hard_tanh"},
    .pad = pad,
    .apply = apply,
};
