#include "api/layers/line.h"

#include "api/frameworks/mindspore/dialect.h"
#include "api/frameworks/pytorch/dialect.h"
#include "api/frameworks/script.h"
#include "api/frameworks/tensorflow/dialect.h"
#include "api/frameworks/translate.h"

typedef struct line {
    const translation *t; /* of the window alone, without an activation or a second stage */
    const call *source;
    sp_op op; /* what the target's layer does */
    unsigned family;
    bool has_bias;
    writer code; /* that layer, without its closing parenthesis */
    /* The layers that go before and after it in a sequence, or NULL. */
    const char *before, *after;
} line;

/* Writes `lead`, and then one number if all are equal, or else a tuple. */
static void put_tuple(line *l, const char *lead, const int64_t *values, int count)
{
    bool all_equal = true;
    for (int i = 1; i < count; i++)
        all_equal &= values[i] == values[0];
    writer_printf(&l->code, "%s%s%" PRId64, lead, all_equal ? "" : "(", values[0]);
    for (int i = 1; i < count && !all_equal; i++)
        writer_printf(&l->code, ", %" PRId64, values[i]);
    writer_puts(&l->code, all_equal ? "" : ")");
}

/* Writes one member of each axis, unless all have the parameter's default. */
static void put_sizes(line *l, const char *lead, size_t offset, int64_t default_size)
{
    int64_t sizes[SP_MAX_RANK] = {0};
    bool is_default = true;
    for (int i = 0; i < l->op.rank; i++) {
        sizes[i] = *(const int64_t *)((const char *)&l->op.axes[i] + offset);
        is_default &= sizes[i] == default_size;
    }
    if (!is_default)
        put_tuple(l, lead, sizes, l->op.rank);
}

enum { NO_DEFAULT = -1 };
#define PUT_SIZES(l, lead, member, default_size)                                                   \
    put_sizes(l, lead, offsetof(sp_axis, member), default_size)

static void put_channels(line *l)
{
    writer_printf(&l->code, "%" PRId64 ", %" PRId64 ", ", l->op.channels,
                  l->t->source->geometry.out_channels);
}

static void put_groups(line *l, const char *name)
{
    int64_t groups = l->t->source->geometry.groups;
    if (groups > 1)
        writer_printf(&l->code, ", %s=%" PRId64, name, groups);
}

/* Copies an argument of the translation's, if it has that one. */
static void put_argument(line *l, const char *name)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(l->t->args, name);
    if (cJSON_IsBool(value))
        writer_printf(&l->code, ", %s=%s", name, cJSON_IsTrue(value) ? "True" : "False");
    else if (value)
        writer_printf(&l->code, ", %s=%s", name, json_print(value));
}

static const char *torch_class(const line *l)
{
    if (l->family & POOLS)
        return l->family == MAX_POOL ? "MaxPool" : "AvgPool";
    return l->family == TRANSPOSED ? "ConvTranspose" : "Conv";
}

/* PyTorch and MindSpore have the same names for these. */
static bool add_activation(line *l, const char *prefix)
{
    static const char *const classes[ACTIVATION_COUNT] = {[ACTIVATION_RELU] = "ReLU",
                                                          [ACTIVATION_RELU6] = "ReLU6",
                                                          [ACTIVATION_HARD_TANH] = "Hardtanh"};
    if (l->source->activation)
        l->after =
            text_format(l->t->arena, "%s.%s()", prefix, classes[l->source->activation->kind]);
    return !l->source->pointwise;
}

/* Succeeds if all that the translation does besides its op is to pad with zeros. */
static bool add_torch_padding(line *l)
{
    const translation *t = l->t;
    if (!(l->family & FORWARD_CONVS) || !has_usual_fill(&l->source->op))
        return false;
    if (!sides_are_empty(&t->ignored) || !sides_are_empty(&t->cropped))
        return false;
    l->before = text_format(t->arena, "nn.ZeroPad%dd((%s))", l->op.rank,
                            script_sides_reversed(t, &t->filled));
    return true;
}

static bool write_pytorch(line *l)
{
    static const char *const options[] = {"padding_mode", "ceil_mode", "count_include_pad",
                                          "divisor_override"};
    bool convolves = l->family & CONV_LAYERS;
    if (!l->t->arguments_suffice && !add_torch_padding(l))
        return false;
    writer_printf(&l->code, "nn.%s%dd(", torch_class(l), l->op.rank);
    if (convolves)
        put_channels(l);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", stride=", stride, convolves ? 1 : NO_DEFAULT);
    if (l->op.pad_mode == SP_PAD_EXPLICIT)
        PUT_SIZES(l, ", padding=", before, 0);
    else
        put_argument(l, "padding");
    PUT_SIZES(l, ", output_padding=", output_padding, 0);
    PUT_SIZES(l, ", dilation=", dilation, 1);
    if (convolves)
        put_groups(l, "groups");
    if (convolves && !l->has_bias)
        writer_puts(&l->code, ", bias=False");
    for (int i = 0; i < COUNT_OF(options); i++)
        put_argument(l, options[i]);
    return add_activation(l, "nn");
}

/* Whether the op's explicit padding is that of `mode` for every size of input. */
static bool pads_as(const sp_op *op, sp_pad_mode mode)
{
    bool agrees = mode != SP_PAD_SAME || !is_strided(op);
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        int64_t total = mode == SP_PAD_VALID ? 0 : (axis->kernel - 1) * axis->dilation;
        agrees &= axis->before == total / 2 && axis->after == total - total / 2;
    }
    return agrees;
}

static bool add_keras_padding(line *l)
{
    arena *a = l->t->arena;
    const char *pairs = "";
    for (const sp_axis *axis = l->op.axes; axis < l->op.axes + l->op.rank; axis++) {
        if (axis->before < 0 || axis->after < 0)
            return false;
        pairs = text_format(a, "%s%s(%" PRId64 ", %" PRId64 ")", pairs, *pairs ? ", " : "",
                            axis->before, axis->after);
    }
    l->before = text_format(
        a, l->op.rank == 1 ? "layers.ZeroPadding%dD(%s)" : "layers.ZeroPadding%dD((%s))",
        l->op.rank, pairs);
    l->op.pad_mode = SP_PAD_VALID;
    return true;
}

/* Makes l->op what a Keras layer can do, which has a word for its padding and no amounts. */
static bool fit_keras(line *l)
{
    const sp_op *asked = &l->source->op;
    if (l->family & MORPHOLOGY || (is_dilated(asked) && (is_strided(asked) || l->family & POOLS)))
        return false;
    if (l->t->arguments_suffice && l->op.pad_mode != SP_PAD_EXPLICIT)
        return !l->t->fixed_size;
    if (l->family == TRANSPOSED || !has_usual_fill(asked) || asked->ceil_mode || asked->divisor)
        return false;
    l->op = *asked;
    if (asked->pad_mode != SP_PAD_EXPLICIT)
        return asked->pad_mode == SP_PAD_CAUSAL;
    if (pads_as(asked, SP_PAD_VALID))
        l->op.pad_mode = SP_PAD_VALID;
    else if (pads_as(asked, SP_PAD_SAME))
        l->op.pad_mode = SP_PAD_SAME;
    else
        return l->family & CONV_LAYERS && add_keras_padding(l);
    return true;
}

/* The functions have no bias, activation or second stage. */
static bool write_tf_nn(line *l)
{
    const char *name = l->t->name;
    if (!l->t->arguments_suffice || l->has_bias || l->source->activation || l->source->pointwise)
        return false;
    if (l->family == TRANSPOSED)
        name = text_format(l->t->arena, "conv%dd_transpose", l->op.rank);
    writer_printf(&l->code, "tf.nn.%s(x, %s%s", name, l->family & POOLS ? "" : "w, ",
                  script_arguments(l->t, "[]"));
    return true;
}

static void put_keras_class(line *l)
{
    const call *last = l->source->pointwise ? l->source->pointwise : l->source;
    int rank = l->op.rank;
    if (l->family & POOLS)
        writer_printf(&l->code, "layers.%sPooling%dD(", l->family == MAX_POOL ? "Max" : "Average",
                      rank);
    else if (l->t->depthwise && l->family != SEPARABLE)
        writer_printf(&l->code, "layers.DepthwiseConv%dD(", rank);
    else
        writer_printf(&l->code, "layers.%sConv%dD%s(%" PRId64 ", ",
                      l->family == SEPARABLE ? "Separable" : "", rank,
                      l->family == TRANSPOSED ? "Transpose" : "", last->geometry.out_channels);
}

static bool write_tensorflow(line *l)
{
    if (!fit_keras(l))
        return write_tf_nn(l);
    put_keras_class(l);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", strides=", stride, l->family & POOLS ? NO_DEFAULT : 1);
    if (l->op.pad_mode != SP_PAD_VALID)
        writer_printf(&l->code, ", padding=\"%s\"",
                      l->op.pad_mode == SP_PAD_SAME ? "same" : "causal");
    if (l->family & POOLS)
        return true;
    PUT_SIZES(l, ", dilation_rate=", dilation, 1);
    int64_t multiplier = l->source->geometry.out_channels / l->op.channels;
    if (!l->t->depthwise && l->family != SEPARABLE)
        put_groups(l, "groups");
    else if (multiplier > 1)
        writer_printf(&l->code, ", depth_multiplier=%" PRId64, multiplier);
    if (l->source->activation)
        writer_printf(&l->code, ", activation=\"%s\"", l->source->activation->name);
    if (!l->has_bias)
        writer_puts(&l->code, ", use_bias=False");
    return true;
}

static bool write_mindspore(line *l)
{
    const sp_axis *y = &l->op.axes[0], *x = &l->op.axes[1];
    bool convolves = l->family & CONV_LAYERS;
    if (!l->t->arguments_suffice)
        return false;
    if (l->family & MORPHOLOGY) {
        writer_printf(&l->code, "nn_ops.Dilation2D(%s", script_arguments(l->t, "()"));
        return true;
    }
    writer_printf(&l->code, "mindspore.nn.%s2d%s(", convolves ? "Conv" : torch_class(l),
                  l->family == TRANSPOSED ? "Transpose" : "");
    if (convolves)
        put_channels(l);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", stride=", stride, 1);
    put_argument(l, "pad_mode");
    if (l->op.pad_mode == SP_PAD_EXPLICIT)
        put_tuple(l, ", padding=", (int64_t[]){y->before, y->after, x->before, x->after}, 4);
    if (cJSON_HasObjectItem(l->t->args, "output_padding"))
        PUT_SIZES(l, ", output_padding=", output_padding, 0);
    PUT_SIZES(l, ", dilation=", dilation, 1);
    if (convolves)
        put_groups(l, "group");
    if (l->has_bias)
        writer_puts(&l->code, ", has_bias=True");
    return add_activation(l, "mindspore.nn");
}

static const struct style {
    const dialect *dialect;
    bool (*write)(line *l);
    const char *open_sequence, *close_sequence;
} styles[] = {
    {&pytorch_dialect, write_pytorch, "nn.Sequential(", ")"},
    {&tensorflow_dialect, write_tensorflow, "keras.Sequential([", "])"},
    {&mindspore_dialect, write_mindspore, "mindspore.nn.SequentialCell(", ")"},
};

static const char *join(const line *l, const struct style *style)
{
    arena *a = l->t->arena;
    const char *code = text_format(a, "%s)", writer_join(&l->code).data);
    if (l->before)
        code = text_format(a, "%s, %s", l->before, code);
    if (l->after)
        code = text_format(a, "%s, %s", code, l->after);
    if (!l->before && !l->after)
        return code;
    return text_format(a, "%s%s%s", style->open_sequence, code, style->close_sequence);
}

const char *line_write(const translation *t, bool has_bias)
{
    const call *source = t->source;
    unsigned family = source->info->family;
    if (t->refusal || source->footprint.name || !(family & (CONV_LAYERS | POOLS | MORPHOLOGY)))
        return NULL;
    if (call_is_quantized(source))
        return NULL;
    if (source->activation && family & POOLS) /* No framework's pooling layer has one. */
        return NULL;
    call window = *source;
    window.activation = NULL;
    window.pointwise = NULL;
    translation plain =
        source->activation || source->pointwise ? translate(&window, t->target) : *t;
    line l = {&plain, source, plain.op, family, has_bias, {.arena = t->arena}};
    for (const struct style *style = styles; style < styles + COUNT_OF(styles); style++)
        if (style->dialect == t->target->dialect && style->write(&l))
            return join(&l, style);
    return NULL;
}
