#include "api/layers/line.h"

#include "api/frameworks/mindspore/dialect.h"
#include "api/frameworks/pytorch/dialect.h"
#include "api/frameworks/script.h"
#include "api/frameworks/tensorflow/dialect.h"

typedef struct line {
    const translation *t;
    const sp_op *op; /* the target's */
    unsigned family;
    bool has_bias;
    writer code;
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
    for (int i = 0; i < l->op->rank; i++) {
        sizes[i] = *(const int64_t *)((const char *)&l->op->axes[i] + offset);
        is_default &= sizes[i] == default_size;
    }
    if (!is_default)
        put_tuple(l, lead, sizes, l->op->rank);
}

enum { NO_DEFAULT = -1 };
#define PUT_SIZES(l, lead, member, default_size)                                                   \
    put_sizes(l, lead, offsetof(sp_axis, member), default_size)

static void put_channels(line *l)
{
    writer_printf(&l->code, "%" PRId64 ", %" PRId64 ", ", l->op->channels,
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

static bool write_pytorch(line *l)
{
    static const char *const options[] = {"padding_mode", "ceil_mode", "count_include_pad",
                                          "divisor_override"};
    bool convolves = l->family & CONVS;
    writer_printf(&l->code, "nn.%s%dd(", torch_class(l), l->op->rank);
    if (convolves)
        put_channels(l);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", stride=", stride, convolves ? 1 : NO_DEFAULT);
    if (l->op->pad_mode == SP_PAD_EXPLICIT)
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
    return true;
}

static bool keras_has_layer(const line *l)
{
    if (l->family & MORPHOLOGY || l->op->pad_mode == SP_PAD_EXPLICIT || l->t->fixed_size)
        return false;
    return !is_strided(l->op) || !is_dilated(l->op);
}

/* The functions add no bias. */
static bool write_tf_nn(line *l)
{
    const char *name = l->t->name;
    if (l->family == TRANSPOSED)
        name = text_format(l->t->arena, "conv%dd_transpose", l->op->rank);
    writer_printf(&l->code, "tf.nn.%s(x, %s%s", name, l->family & POOLS ? "" : "w, ",
                  script_arguments(l->t, "[]"));
    return !l->has_bias;
}

static bool write_tensorflow(line *l)
{
    if (!keras_has_layer(l))
        return write_tf_nn(l);
    int rank = l->op->rank;
    int64_t filters = l->t->source->geometry.out_channels;
    if (l->family & POOLS)
        writer_printf(&l->code, "layers.%sPooling%dD(", l->family == MAX_POOL ? "Max" : "Average",
                      rank);
    else if (l->t->depthwise)
        writer_printf(&l->code, "layers.DepthwiseConv%dD(", rank);
    else
        writer_printf(&l->code, "layers.Conv%dD%s(%" PRId64 ", ", rank,
                      l->family == TRANSPOSED ? "Transpose" : "", filters);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", strides=", stride, l->family & POOLS ? NO_DEFAULT : 1);
    if (l->op->pad_mode != SP_PAD_VALID)
        writer_printf(&l->code, ", padding=\"%s\"",
                      l->op->pad_mode == SP_PAD_SAME ? "same" : "causal");
    if (l->family & POOLS)
        return true;
    PUT_SIZES(l, ", dilation_rate=", dilation, 1);
    if (!l->t->depthwise)
        put_groups(l, "groups");
    else if (filters > l->op->channels)
        writer_printf(&l->code, ", depth_multiplier=%" PRId64, filters / l->op->channels);
    if (!l->has_bias)
        writer_puts(&l->code, ", use_bias=False");
    return true;
}

static bool write_mindspore(line *l)
{
    const sp_axis *y = &l->op->axes[0], *x = &l->op->axes[1];
    bool convolves = l->family & CONVS;
    if (l->family & MORPHOLOGY) {
        writer_printf(&l->code, "nn_ops.Dilation2D(%s", script_arguments(l->t, "()"));
        return true;
    }
    if (l->family == TRANSPOSED)
        return false;
    writer_printf(&l->code, "mindspore.nn.%s2d(", torch_class(l));
    if (convolves)
        put_channels(l);
    PUT_SIZES(l, "", kernel, NO_DEFAULT);
    PUT_SIZES(l, ", stride=", stride, 1);
    put_argument(l, "pad_mode");
    if (l->op->pad_mode == SP_PAD_EXPLICIT)
        put_tuple(l, ", padding=", (int64_t[]){y->before, y->after, x->before, x->after}, 4);
    PUT_SIZES(l, ", dilation=", dilation, 1);
    if (convolves)
        put_groups(l, "group");
    if (l->has_bias)
        writer_puts(&l->code, ", has_bias=True");
    return true;
}

const char *line_write(const translation *t, bool has_bias)
{
    static const struct {
        const dialect *dialect;
        bool (*write)(line *l); /* all but the closing parenthesis */
    } writers[] = {
        {&pytorch_dialect, write_pytorch},
        {&tensorflow_dialect, write_tensorflow},
        {&mindspore_dialect, write_mindspore},
    };
    line l = {t, &t->op, t->source->info->family, has_bias, {.arena = t->arena}};
    if (t->refusal || !t->arguments_suffice || !(l.family & (CONVS | POOLS | MORPHOLOGY)))
        return NULL;
    for (int i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i].dialect == t->target->dialect && writers[i].write(&l)) {
            writer_puts(&l.code, ")");
            return writer_join(&l.code).data;
        }
    }
    return NULL;
}
