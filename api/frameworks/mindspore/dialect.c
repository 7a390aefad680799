/* mindspore.ops: Conv2D, MaxPool, MaxPoolWithArgmax, AvgPool and Dilation2D. */
#include "api/frameworks/mindspore/dialect.h"

#include "api/frameworks/arguments.h"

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
     ROLE_OUT_CHANNELS, FORWARD_CONVS, VALUE_INTEGER},
    {"kernel_size", "The window's size, which is checked against the filter.", ROLE_KERNEL,
     FORWARD_CONVS, VALUE_SIZES},
    {"kernel_size", "The window's size.", ROLE_KERNEL, POOLS, VALUE_SIZES, DEFAULT(1)},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, FORWARD_CONVS, VALUE_SIZES,
     DEFAULT(1)},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, DILATION, VALUE_SIZES,
     DEFAULT(1), .largest = 255},
    {"strides", "The step from one window to the next.", ROLE_STRIDE, POOLS, VALUE_SIZES,
     DEFAULT(1)},
    {"dilation", "The step from one tap of a window to the next.", ROLE_DILATION,
     FORWARD_CONVS | DILATION, VALUE_SIZES, DEFAULT(1)},
    {"pad_mode", "A way to pad.", ROLE_PAD_MODE, FORWARD_CONVS, VALUE_WORD, DEFAULT(SP_PAD_VALID),
     .keywords = conv_pad_modes},
    {"pad_mode", "A way to pad.", ROLE_PAD_MODE, POOLS, VALUE_WORD, DEFAULT(SP_PAD_VALID),
     .keywords = pool_pad_modes},
    {"pad_mode", "A way to pad, in lower or upper case.", ROLE_PAD_MODE, DILATION, VALUE_WORD,
     DEFAULT(SP_PAD_SAME), .keywords = dilation_pad_modes},
    {"pad", "The cells to add as [top, bottom, left, right], if pad_mode is pad.", ROLE_PADDING,
     FORWARD_CONVS, VALUE_SIDES, DEFAULT(0)},
    {"group", "The number of channel groups: by default 1, or one per channel if depthwise.",
     ROLE_GROUPS, FORWARD_CONVS, VALUE_INTEGER},
    {0},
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

static bool read_call(call *c)
{
    if (!read_window(c) || !read_pad_mode(c, ROLE_PAD_MODE))
        return false;
    if (c->parameters[ROLE_PADDING] && !read_explicit_padding(c))
        return false;
    if (!read_options(c))
        return false;
    if (c->op.kind == SP_MAX_POOL && c->op.dtype == SP_FLOAT16)
        c->op.unbounded = true; /* It starts from float32's lowest value, which rounds to -inf. */
    return true;
}

static bool check_call(call *c)
{
    int64_t out_channels = c->op.out_channels;
    if (!read_integer(c->job, c->args[ROLE_OUT_CHANNELS], &out_channels))
        return false;
    return out_channels == c->op.out_channels ||
           refuse_value(c->job, c->args[ROLE_OUT_CHANNELS],
                        text_format(c->job->arena, "the filter's %" PRId64, c->op.out_channels));
}

const dialect mindspore_dialect = {
    .name = "mindspore",
    .title = "MindSpore",
    .families = FORWARD_CONVS | POOLS | DILATION,
    .only_2d = true,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .full_rank_lists = true,
    .exact_words = DILATION,
    .max_pool = {.nan_rule = SP_NAN_RESTARTS,
                 .nan_rule_with_indices = SP_NAN_IF_FIRST,
                 .index_order = SP_INDEX_CHANNEL_SPATIAL},
    .batch_norm_epsilon = 1e-5,
    .parameters = parameters,
    .read = read_call,
    .check = check_call,
};
