/* The mindspore dialect has the 2-D primitives. The other callables are MindSpore's copies of
 * PyTorch's, and are read in that dialect, or in ONNX's if they pad as SAME. All three have the
 * same layouts. */
#include "api/frameworks/mindspore/signatures.h"

#include "api/frameworks/mindspore/dialect.h"
#include "api/frameworks/onnx/dialect.h"
#include "api/frameworks/pytorch/dialect.h"

enum { VALID, SAME, PAD };
static const char *const pad_modes[] = {"valid", "same", "pad", NULL};

/* Turns padding with an amount for each side into PyTorch's, which has one for each axis. */
static bool merge_sides(expansion *e)
{
    const field *f = form_find(&e->arguments, "padding");
    integers sides = {0};
    if (!read_integers(e->job, f, &sides))
        return false;
    if (sides.count != 2 * e->rank)
        return true;
    int64_t amounts[SP_MAX_RANK];
    for (int i = 0; i < sides.count; i += 2) {
        if (sides.values[i] != sides.values[i + 1])
            return refuse_value(e->job, f, "the same on both sides of an axis, for samepad");
        amounts[i / 2] = sides.values[i];
    }
    return expansion_set(e, "padding", text_sizes(e->job->arena, amounts, e->rank));
}

static bool adapt_like_pytorch(expansion *e)
{
    e->dialect = &pytorch_dialect;
    return true;
}

/* Gives a max pool the rules of the MindSpore kernel that computes it, in place of those of the
 * dialect that it is read in. `is_bounded` says that -inf becomes the lowest finite value. */
static bool set_nan_rule(expansion *e, sp_nan_rule rule, bool is_bounded)
{
    dialect *changed;
    if (!ALLOCATE(e->job, changed, 1))
        return false;
    *changed = *e->dialect;
    changed->max_pool.nan_rule = changed->max_pool.nan_rule_with_indices = rule;
    changed->max_pool.adaptive_nan_rule = rule;
    changed->max_pool.unbounded = !is_bounded;
    changed->max_pool.adaptive_is_bounded = is_bounded;
    e->dialect = changed;
    return true;
}

/* With one axis, it is computed by the MaxPool primitive. */
static bool adapt_adaptive_max(expansion *e)
{
    e->dialect = &pytorch_dialect;
    if (e->rank == 1)
        return set_nan_rule(e, SP_NAN_RESTARTS, true);
    return set_nan_rule(e, SP_NAN_IF_FIRST, false);
}

static bool adapt_max_pool2d(expansion *e)
{
    e->dialect = &pytorch_dialect;
    return set_nan_rule(e, SP_NAN_IGNORED, true);
}

static bool adapt_lp(expansion *e)
{
    return adapt_lp_pool(e) && adapt_like_pytorch(e);
}

/* ops.conv2d has one amount of padding for each axis, and the primitive one for each side. */
static bool adapt_conv_function(expansion *e)
{
    const field *f = form_find(&e->arguments, "padding");
    integers given = {0};
    if (!read_integers(e->job, f, &given))
        return false;
    if (!given.is_list)
        return true;
    if (given.count != 1 && given.count != 2)
        return refuse_value(e->job, f, "one integer or [height, width]");
    int64_t height = given.values[0], width = given.values[given.count - 1];
    return expansion_set(e, "padding",
                         text_sizes(e->job->arena, (int64_t[]){height, height, width, width}, 4));
}

static bool adapt_conv_primitive(expansion *e)
{
    return expansion_require(e, "mode", "1", "for Conv2D");
}

static bool adapt_argmax(expansion *e)
{
    return expansion_set(e, "return_indices", "true");
}

/* Refuses the options that only pad_mode "pad" has. */
static bool require_plain_pool(expansion *e)
{
    static const char *const defaults[][2] = {{"padding", "0"},
                                              {"dilation", "1"},
                                              {"return_indices", "false"},
                                              {"ceil_mode", "false"},
                                              {"count_include_pad", "true"},
                                              {"divisor_override", "null"}};
    const char *when = strstr(e->op, "max") ? "unless pad_mode is \"pad\""
                                            : "for samepad, unless pad_mode is \"pad\"";
    for (int i = 0; i < COUNT_OF(defaults); i++)
        if (!expansion_require(e, defaults[i][0], defaults[i][1], when))
            return false;
    return true;
}

/* Whether the layer is computed by the MaxPool or the MaxPool3D primitive. */
static bool is_plain_max_pool(expansion *e, int mode)
{
    if (!strstr(e->op, "max"))
        return false;
    return mode != PAD || (e->rank == 3 && expansion_is(e, "dilation", "1") &&
                           expansion_is(e, "return_indices", "false"));
}

static bool adapt_pool_layer(expansion *e)
{
    int mode = VALID;
    if (!read_word(e->job, form_find(&e->arguments, "pad_mode"), pad_modes, &mode))
        return false;
    if (mode != PAD && !require_plain_pool(e))
        return false;
    if (mode != PAD && e->rank == 2)
        return true;
    form_take(&e->arguments, "pad_mode");
    e->dialect = mode == SAME ? &onnx_dialect : &pytorch_dialect;
    if (is_plain_max_pool(e, mode) && !set_nan_rule(e, SP_NAN_RESTARTS, true))
        return false;
    if (mode == PAD && !e->has_prefix && expansion_is(e, "padding", "0"))
        e->note = "print(model) hides a pool's padding, dilation and ceil_mode. Their defaults "
                  "were used; add any that the model sets.";
    if (mode != SAME)
        return true;
    expansion_rename(e, "kernel_size", "kernel_shape");
    expansion_rename(e, "stride", "strides");
    bool counts_padding = e->rank == 3 && strstr(e->op, "avg"); /* The other ranks do not. */
    if (counts_padding && !expansion_set(e, "count_include_pad", "true"))
        return false;
    return expansion_set(e, "auto_pad", "\"SAME_UPPER\"");
}

/* A divisor of 0 means none. */
static bool adapt_average_function(expansion *e)
{
    if (expansion_is(e, "divisor_override", "0"))
        form_take(&e->arguments, "divisor_override");
    return merge_sides(e) && adapt_like_pytorch(e);
}

/* Only ONNX pads a strided convolution as SAME. It has no keywords for the channels. */
static bool adapt_strided_same_conv(expansion *e)
{
    static const char *const names[][2] = {{"kernel_size", "kernel_shape"},
                                           {"stride", "strides"},
                                           {"dilation", "dilations"},
                                           {"groups", "group"}};
    for (int i = 0; i < COUNT_OF(names); i++)
        expansion_rename(e, names[i][0], names[i][1]);
    form_take(&e->arguments, "in_channels");
    form_take(&e->arguments, "out_channels");
    e->dialect = &onnx_dialect;
    return expansion_set(e, "auto_pad", "\"SAME_UPPER\"");
}

/* For one spatial axis, or three. */
static bool adapt_other_conv(expansion *e)
{
    int mode = VALID;
    if (!read_word(e->job, form_take(&e->arguments, "pad_mode"), pad_modes, &mode))
        return false;
    if (mode != PAD && !expansion_require(e, "padding", "0", "unless pad_mode is \"pad\""))
        return false;
    expansion_rename(e, "group", "groups");
    if (mode == SAME && !expansion_is(e, "stride", "1"))
        return adapt_strided_same_conv(e);
    e->dialect = &pytorch_dialect;
    return mode == SAME ? expansion_set(e, "padding", "\"same\"") : merge_sides(e);
}

static bool adapt_paddings(expansion *e)
{
    expansion_rename(e, "paddings", "padding");
    return expansion_set_fill(e, "value");
}

static bool adapt_batch_norm(expansion *e)
{
    return expansion_require(e, "use_batch_statistics", "false", "or None for samepad");
}

#define CONV_HEAD "in_channels, out_channels, kernel_size, stride=1, pad_mode='same', padding=0, "
#define CONV_TAIL "dilation=1, group=1, has_bias=False, weight_init=None, bias_init=None, "
#define POOL_HEAD "kernel_size=1, stride=1, pad_mode='valid', padding=0, "
#define MAXIMUM POOL_HEAD "dilation=1, return_indices=False, ceil_mode=False"
#define AVERAGE_OPTIONS "ceil_mode=False, count_include_pad=True"
#define WINDOW "kernel_size, stride=None, padding=0"
#define NORM "norm_type, kernel_size, stride=None, ceil_mode=False"

static const signature classes[] = {
    {"Conv#d", "2", "conv#d", "input",
     CONV_HEAD CONV_TAIL "data_format='NCHW', dtype=mindspore.float32"},
    {"Conv#d", "1", "conv#d", "input", CONV_HEAD CONV_TAIL "dtype=mindspore.float32",
     adapt_other_conv},
    {"Conv#d", "3", "conv#d", "input",
     CONV_HEAD CONV_TAIL "data_format='NCDHW', dtype=mindspore.float32", adapt_other_conv},
    {"Conv#dTranspose", "2", "conv_transpose#d", "input",
     CONV_HEAD "output_padding=0, " CONV_TAIL "dtype=mindspore.float32"},
    {"MaxPool#d", "13", "max_pool#d", "input", MAXIMUM, adapt_pool_layer},
    {"MaxPool#d", "2", "max_pool#d", "input", MAXIMUM ", data_format='NCHW'", adapt_pool_layer},
    {"AvgPool#d", "1", "avg_pool#d", "input", POOL_HEAD AVERAGE_OPTIONS, adapt_pool_layer},
    {"AvgPool#d", "2", "avg_pool#d", "input",
     POOL_HEAD AVERAGE_OPTIONS ", divisor_override=None, data_format='NCHW'", adapt_pool_layer},
    {"AvgPool#d", "3", "avg_pool#d", "input", POOL_HEAD AVERAGE_OPTIONS ", divisor_override=None",
     adapt_pool_layer},
    {"LPPool#d", "12", "lp_pool#d", "input", NORM, adapt_lp},
    {"AdaptiveAvgPool#d", "123", "adaptive_avg_pool#d", "input", "output_size", adapt_like_pytorch},
    {"AdaptiveMaxPool#d", "1", "adaptive_max_pool#d", "input", "output_size", adapt_adaptive_max},
    {"AdaptiveMaxPool#d", "23", "adaptive_max_pool#d", "input", "output_size, return_indices=False",
     adapt_adaptive_max},
    {"MaxUnpool#d", "123", "max_unpool#d", "input indices", WINDOW, adapt_like_pytorch},
    {"Pad", NULL, "pad", "input", "paddings, mode='CONSTANT'", adapt_paddings},
    {"ZeroPad#d", "2", "pad", "input", "padding", adapt_pad},
    {"ConstantPad#d", "123", "pad", "input", "padding, value", adapt_pad},
    {"ReflectionPad#d", "123", "pad", "input", "padding", adapt_reflection_pad},
    {"ReplicationPad#d", "123", "pad", "input", "padding", adapt_replication_pad},
    {"BatchNorm#d", "2", "batch_norm", "input",
     "num_features, eps=1e-05, momentum=0.9, affine=True, gamma_init='ones', beta_init='zeros', "
     "moving_mean_init='zeros', moving_var_init='ones', use_batch_statistics=None, "
     "data_format='NCHW', dtype=mindspore.float32",
     adapt_batch_norm},
    {"ReLU", NULL, "relu", "input", ""},
    {"ReLU6", NULL, "clip", "input", "", adapt_relu6},
    {0},
};

#define CONV_FUNCTION                                                                              \
    "input, weight, bias=None, stride=1, pad_mode='valid', padding=0, dilation=1, groups=1"
#define POOL_PRIMITIVE "kernel_size=1, strides=1, pad_mode='valid', data_format='NCHW'"
#define AVERAGE_FUNCTION "input_x, kernel_size=1, stride=1, padding=0, " AVERAGE_OPTIONS

static const signature operators[] = {
    {"Conv#D", "2", "conv#d", "input filter",
     "out_channel, kernel_size, mode=1, pad_mode='valid', pad=0, stride=1, dilation=1, group=1, "
     "data_format='NCHW'",
     adapt_conv_primitive},
    {"MaxPool", "2", "max_pool#d", "input", POOL_PRIMITIVE},
    {"MaxPoolWithArgmax", "2", "max_pool#d", "input", POOL_PRIMITIVE, adapt_argmax},
    {"AvgPool", "2", "avg_pool#d", "input",
     "kernel_size=1, strides=1, pad_mode='VALID', data_format='NCHW'"},
    {"Dilation#D", "2", "dilation#d", "input filter",
     "stride, dilation, pad_mode='SAME', data_format='NCHW'"},
    {"Pad", NULL, "pad", "input", "paddings", adapt_paddings},
    {"conv#d", "2", "conv#d", "input filter bias", CONV_FUNCTION, adapt_conv_function},
    {"conv#d", "13", "conv#d", "input filter bias", CONV_FUNCTION, adapt_other_conv},
    {"max_pool#d", "2", "max_pool#d", "input",
     "x, " WINDOW ", dilation=1, return_indices=False, ceil_mode=False", adapt_max_pool2d},
    {"max_pool#d", "3", "max_pool#d", "input",
     "x, " WINDOW ", dilation=1, ceil_mode=False, return_indices=False", adapt_like_pytorch},
    {"avg_pool#d", "1", "avg_pool#d", "input", AVERAGE_FUNCTION, adapt_average_function},
    {"avg_pool#d", "23", "avg_pool#d", "input", AVERAGE_FUNCTION ", divisor_override=0",
     adapt_average_function},
    {"lp_pool#d", "12", "lp_pool#d", "input", "x, " NORM, adapt_lp},
    {"adaptive_avg_pool#d", "123", "adaptive_avg_pool#d", "input", "input, output_size",
     adapt_like_pytorch},
    {"adaptive_max_pool#d", "1", "adaptive_max_pool#d", "input", "input, output_size",
     adapt_adaptive_max},
    {"adaptive_max_pool#d", "23", "adaptive_max_pool#d", "input",
     "input, output_size, return_indices=False", adapt_adaptive_max},
    {"max_unpool#d", "123", "max_unpool#d", "input indices",
     "x, indices, " WINDOW ", output_size=None", adapt_like_pytorch},
    {"pad", NULL, "pad", "input", "input_x, padding, mode='constant', value=None", adapt_pad},
    {0},
};

const python_module mindspore_nn = {
    .dialect = &mindspore_dialect,
    .prefixes = "mindspore.nn ms.nn nn",
    .rows = classes,
    .unused = "*_init num_features momentum affine gamma beta moving_mean moving_variance",
    .bias_flag = "has_bias",
    .printed_words = "same valid pad SAME VALID PAD NCHW",
    .printed_names = "input_channels in_channels output_channels out_channels format data_format",
};

const python_module mindspore_ops = {
    .dialect = &mindspore_dialect,
    .prefixes = "mindspore.ops ms.ops ops nn_ops P F",
    .rows = operators,
};
