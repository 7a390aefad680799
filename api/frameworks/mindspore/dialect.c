/* mindspore.ops: Conv2D, MaxPool, MaxPoolWithArgmax, AvgPool and Dilation2D. They take the
 * keywords of the nn layers too, but keep their own defaults. A transposed convolution has the
 * sizes of nn.Conv2dTranspose. */
#include "api/frameworks/mindspore/dialect.h"

#include "api/frameworks/arguments.h"
#include "api/frameworks/pytorch/dialect.h"

/* The functions that MindSpore copied from PyTorch, with their rules. */
enum { LIKE_PYTORCH = LP_POOL | ADAPTIVE_POOLS | UNPOOL };

static const keyword conv_pad_modes[] = {
    {"valid", SP_PAD_VALID},
    {"same", SP_PAD_SAME},
    {"pad", SP_PAD_EXPLICIT},
    {0},
};

static const keyword pool_pad_modes[] = {
    {"valid", SP_PAD_VALID},
    {"same", SP_PAD_SAME},
    {0},
};

static const keyword dilation_pad_modes[] = {
    {"same", SP_PAD_SAME},
    {"SAME", SP_PAD_SAME},
    {"valid", SP_PAD_VALID},
    {"VALID", SP_PAD_VALID},
    {0},
};

static const parameter parameters[] = {
    {"out_channel", "The number of output channels, which is checked against the filter.",
     ROLE_OUT_CHANNELS, FORWARD_CONVS, VALUE_INTEGER, .aliases = {"out_channels"}},
    {"out_channels", "The number of output channels, which is checked against the filter.",
     ROLE_OUT_CHANNELS, TRANSPOSED, VALUE_INTEGER},
    {"in_channels", "The input's channels, which are checked.", ROLE_IN_CHANNELS, CONVS,
     VALUE_INTEGER},
    {"kernel_size", "The window's size, which is checked against the filter.", ROLE_KERNEL, CONVS,
     VALUE_SIZES},
    {"kernel_size", "The window's size.", ROLE_KERNEL, POOLS, VALUE_SIZES, DEFAULT(1)},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, CONVS, VALUE_SIZES,
     DEFAULT(1)},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, DILATION, VALUE_SIZES,
     DEFAULT(1), .largest = 255},
    {"strides", "The step from one window to the next.", ROLE_STRIDE, POOLS, VALUE_SIZES,
     DEFAULT(1), .aliases = {"stride"}},
    {"dilation", "The step from one tap of a window to the next.", ROLE_DILATION, CONVS | DILATION,
     VALUE_SIZES, DEFAULT(1)},
    {"pad_mode", "A way to pad.", ROLE_PAD_MODE, CONVS, VALUE_WORD, DEFAULT(SP_PAD_VALID),
     .keywords = conv_pad_modes},
    {"pad_mode", "A way to pad.", ROLE_PAD_MODE, POOLS, VALUE_WORD, DEFAULT(SP_PAD_VALID),
     .keywords = pool_pad_modes},
    {"pad_mode", "A way to pad, in lower or upper case.", ROLE_PAD_MODE, DILATION, VALUE_WORD,
     DEFAULT(SP_PAD_SAME), .keywords = dilation_pad_modes},
    {"pad", "The cells to add as [top, bottom, left, right], if pad_mode is pad.", ROLE_PADDING,
     FORWARD_CONVS, VALUE_SIDES, DEFAULT(0), .aliases = {"padding"}},
    {"padding", "The cells to crop as [top, bottom, left, right], if pad_mode is pad.",
     ROLE_PADDING, TRANSPOSED, VALUE_SIDES, DEFAULT(0), .aliases = {"pad"}},
    {"output_padding", "Zeros added to the end of each axis of the output, if pad_mode is pad.",
     ROLE_OUTPUT_PADDING, TRANSPOSED, VALUE_SIZES, DEFAULT(0)},
    {"group", "The number of channel groups: by default 1, or one per channel if depthwise.",
     ROLE_GROUPS, CONVS, VALUE_INTEGER, .aliases = {"groups"}},
    {"has_bias", "Whether the layer has a bias, which is zero unless one is given.", ROLE_HAS_BIAS,
     CONVS, VALUE_FLAG},
    {"kernel_size", "The window's size.", ROLE_KERNEL, LP_POOL | UNPOOL, VALUE_SIZES, REQUIRED},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, LP_POOL | UNPOOL, VALUE_SIZES,
     DEFAULT_TO_KERNEL},
    {"padding", "The cells to crop from both sides of each axis of the output.", ROLE_PADDING,
     UNPOOL, VALUE_SIZES, DEFAULT(0)},
    {"ceil_mode", "Whether the output's size is rounded up.", ROLE_CEIL_MODE, LP_POOL, VALUE_FLAG,
     DEFAULT(false)},
    {"p", "The power of the norm.", ROLE_POWER, LP_POOL, VALUE_NUMBER, REQUIRED,
     .aliases = {"norm_type"}},
    {"output_size", "The output's spatial sizes. A null in the list keeps the input's.",
     ROLE_OUTPUT_SHAPE, ADAPTIVE_POOLS, VALUE_SIZES, REQUIRED},
    {"output_size", "The output's spatial sizes, where the stride leaves several possible.",
     ROLE_OUTPUT_SHAPE, UNPOOL, VALUE_SIZES},
    {0},
};

static const layer_keyword layer_keywords[] = {
    {"padding", MAX_POOL, "nn.MaxPool2d"},          {"dilation", MAX_POOL, "nn.MaxPool2d"},
    {"ceil_mode", MAX_POOL, "nn.MaxPool2d"},        {"padding", AVG_POOL, "nn.AvgPool2d"},
    {"ceil_mode", AVG_POOL, "nn.AvgPool2d"},        {"count_include_pad", AVG_POOL, "nn.AvgPool2d"},
    {"divisor_override", AVG_POOL, "nn.AvgPool2d"}, {0},
};

static bool read_explicit_padding(call *c)
{
    integers pad = {0};
    if (!read_integers(c->job, c->args[ROLE_PADDING], &pad))
        return false;
    if (pad.is_list && pad.count != 4)
        return refuse_value(c->job, c->args[ROLE_PADDING],
                            "one integer or [top, bottom, left, right]");
    if (c->op.pad_mode == SP_PAD_EXPLICIT)
        return set_pads(c, pad.values, pad.is_list ? 2 : 0, pad.is_list);
    for (int i = 0; i < pad.count; i++)
        if (pad.values[i] != 0)
            return refuse_in_dialect(c, ROLE_PADDING, "0 unless pad_mode is \"pad\"");
    return true;
}

/* nn.Conv2dTranspose appends its zeros after the cropping and the bias. Without either, they are
 * what any transposed convolution has there. */
static bool read_transposed_size(call *c)
{
    if (!read_output_padding(c))
        return false;
    for (const sp_axis *axis = c->op.axes; axis < c->op.axes + c->op.rank; axis++) {
        if (axis->output_padding > 0 && c->op.pad_mode != SP_PAD_EXPLICIT)
            return refuse_in_dialect(c, ROLE_OUTPUT_PADDING, "0 unless pad_mode is \"pad\"");
        if (axis->output_padding > 0 && (axis->after > 0 || c->bias.name))
            return FAIL(c->job, SP_VALUE_ERROR, "output_padding",
                        "MindSpore's output_padding appends zeros after the cropping and the bias, "
                        "unlike PyTorch's; leave it out, and add a pad step in a pipeline");
    }
    extend_to_whole_strides(c);
    return true;
}

static bool check_call(call *c)
{
    return !(c->info->family & LIKE_PYTORCH) || pytorch_dialect.check(c);
}

static bool read_call(call *c)
{
    if (c->info->family & LIKE_PYTORCH)
        return pytorch_dialect.read(c);
    if (!read_window(c) || !read_pad_mode(c, ROLE_PAD_MODE))
        return false;
    if (c->parameters[ROLE_PADDING] && !read_explicit_padding(c))
        return false;
    if (!read_options(c))
        return false;
    if (c->op.kind == SP_MAX_POOL && c->op.dtype == SP_FLOAT16)
        c->op.unbounded = true; /* It starts from float32's lowest value, which rounds to -inf. */
    return c->info->family != TRANSPOSED || read_transposed_size(c);
}

const dialect mindspore_dialect = {
    .name = "mindspore",
    .title = "MindSpore",
    .families = CONVS | POOLS | GLOBAL_POOLS | DILATION | LIKE_PYTORCH,
    .only_2d = true,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .full_rank_lists = true,
    .exact_words = DILATION,
    .max_pool = {.nan_rule = SP_NAN_RESTARTS,
                 .nan_rule_with_indices = SP_NAN_IF_FIRST,
                 .adaptive_nan_rule = SP_NAN_IF_FIRST,
                 .index_order = SP_INDEX_CHANNEL_SPATIAL},
    .batch_norm_epsilon = 1e-5,
    .parameters = parameters,
    .layer_keywords = layer_keywords,
    .read = read_call,
    .check = check_call,
};
