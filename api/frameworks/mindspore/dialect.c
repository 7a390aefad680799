/* mindspore.ops: Conv2D, MaxPool, MaxPoolWithArgmax, AvgPool and Dilation2D. */
#include "api/frameworks/mindspore/dialect.h"

#include "api/frameworks/arguments.h"

enum { LARGEST_DILATION2D_STRIDE = 255 };

static const parameter parameters[] = {
    {"out_channel", ROLE_OUT_CHANNELS, FORWARD_CONVS},
    {"kernel_size", ROLE_KERNEL, FORWARD_CONVS | POOLS},
    {"stride", ROLE_STRIDE, FORWARD_CONVS | DILATION},
    {"strides", ROLE_STRIDE, POOLS},
    {"dilation", ROLE_DILATION, FORWARD_CONVS | DILATION},
    {"pad_mode", ROLE_PAD_MODE, ALL_FAMILIES},
    {"pad", ROLE_PADDING, FORWARD_CONVS},
    {"group", ROLE_GROUPS, FORWARD_CONVS},
    {0},
};

static const sp_pad_mode modes[] = {SP_PAD_VALID, SP_PAD_SAME, SP_PAD_EXPLICIT};

static bool read_conv(call *c)
{
    static const char *const words[] = {"valid", "same", "pad", NULL};
    integers pad = {0};
    if (!read_window(c, false) || !read_pad_mode(c, ROLE_PAD_MODE, words, modes) ||
        !read_integers(c->job, c->args[ROLE_PADDING], &pad))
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

static bool read_pool(call *c)
{
    static const char *const words[] = {"valid", "same", NULL};
    c->op.nan_rule = c->returns_indices ? SP_NAN_IF_FIRST : SP_NAN_RESTARTS;
    c->op.unbounded = c->op.dtype == SP_FLOAT16; /* it starts from float32's lowest value */
    c->op.index_order = c->returns_indices ? SP_INDEX_CHANNEL_SPATIAL : SP_INDEX_NONE;
    return read_window(c, false) && read_pad_mode(c, ROLE_PAD_MODE, words, modes);
}

static bool read_dilation(call *c)
{
    const char *mode = "SAME";
    int64_t stride[SP_MAX_RANK] = {1, 1};
    if (!read_sizes(c, ROLE_STRIDE, INT64_MIN, stride))
        return false;
    for (int i = 0; i < 2; i++)
        if (stride[i] < 1 || stride[i] > LARGEST_DILATION2D_STRIDE)
            return refuse_value(c->job, c->args[ROLE_STRIDE], "in 1..255");
    if (!read_window(c, false) || !read_string(c->job, c->args[ROLE_PAD_MODE], &mode))
        return false;
    if (strcmp(mode, "SAME") == 0 || strcmp(mode, "same") == 0)
        c->op.pad_mode = SP_PAD_SAME;
    else if (strcmp(mode, "VALID") != 0 && strcmp(mode, "valid") != 0)
        return refuse_value(c->job, c->args[ROLE_PAD_MODE], "same, SAME, valid or VALID");
    return true;
}

static bool read_call(call *c)
{
    unsigned family = c->info->family;
    return family == DILATION ? read_dilation(c) : family & POOLS ? read_pool(c) : read_conv(c);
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
    .parameters = parameters,
    .read = read_call,
    .check = check_call,
};
