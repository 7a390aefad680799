/* The convolutions, the pools and MaxUnpool, as the ONNX specification has them at opset 22. */
#include "api/frameworks/onnx/dialect.h"

#include "api/frameworks/arguments.h"

enum { WINDOWS = CONVS | POOLS | LP_POOL };

static const keyword pad_modes[] = {
    {"NOTSET", SP_PAD_EXPLICIT},
    {"VALID", SP_PAD_VALID},
    {"SAME_UPPER", SP_PAD_SAME},
    {"SAME_LOWER", SP_PAD_SAME_LOWER},
    {0},
};

static const parameter parameters[] = {
    {"kernel_shape", "The window's size, which is checked against the filter.", ROLE_KERNEL, CONVS,
     VALUE_SIZES},
    {"kernel_shape", "The window's size.", ROLE_KERNEL, POOLS | LP_POOL | UNPOOL, VALUE_SIZES,
     REQUIRED},
    {"strides", "The step from one window to the next.", ROLE_STRIDE, WINDOWS | UNPOOL, VALUE_SIZES,
     DEFAULT(1)},
    {"pads", "The padding before each axis, followed by the padding after each.", ROLE_PADDING,
     WINDOWS | UNPOOL, VALUE_BEGINS_ENDS, DEFAULT(0)},
    {"auto_pad", "A way to pad, or NOTSET to use pads.", ROLE_PAD_MODE, WINDOWS, VALUE_WORD,
     DEFAULT(SP_PAD_EXPLICIT), .keywords = pad_modes},
    {"dilations", "The step from one tap of a window to the next.", ROLE_DILATION, WINDOWS,
     VALUE_SIZES, DEFAULT(1)},
    {"group", "The number of channel groups: by default 1, or one per channel if depthwise.",
     ROLE_GROUPS, CONVS, VALUE_INTEGER},
    {"output_padding", "Cells added to the end of each axis of the output.", ROLE_OUTPUT_PADDING,
     TRANSPOSED, VALUE_SIZES, DEFAULT(0)},
    {"output_shape", "The output's spatial sizes, which override pads.", ROLE_OUTPUT_SHAPE,
     TRANSPOSED, VALUE_SIZES},
    {"ceil_mode", "Whether the output's size is rounded up, if auto_pad is NOTSET.", ROLE_CEIL_MODE,
     POOLS | LP_POOL, VALUE_FLAG, DEFAULT(false)},
    {"count_include_pad", "Whether padded cells count in the divisor.", ROLE_BORDER, AVG_POOL,
     VALUE_FLAG, DEFAULT(false)},
    {"p", "The power of the norm.", ROLE_POWER, LP_POOL, VALUE_INTEGER, DEFAULT(2)},
    {"storage_order", "Whether indices count the spatial axes in column-major order.",
     ROLE_INDEX_ORDER, MAX_POOL, VALUE_FLAG, DEFAULT(false)},
    {0},
};

static bool read_padding(call *c)
{
    const field *f = c->args[ROLE_PADDING];
    int rank = c->op.rank;
    integers pads;
    c->op.pad_mode = SP_PAD_EXPLICIT;
    if (c->parameters[ROLE_PAD_MODE] && !read_pad_mode(c, ROLE_PAD_MODE))
        return false;
    if (!read_integers(c->job, f, &pads))
        return false;
    if (!f) {
        c->mode = c->op.pad_mode == SP_PAD_EXPLICIT ? "valid" : NULL;
        return true;
    }
    if (c->op.pad_mode != SP_PAD_EXPLICIT)
        return refuse_in_dialect(c, ROLE_PAD_MODE, "NOTSET when pads is given");
    if (pads.is_list && pads.count != 2 * rank)
        return refuse_value(c->job, f,
                            text_format(c->job->arena,
                                        "a list of %d: all the begins, then all the ends",
                                        2 * rank));
    return set_pads(c, pads.values, pads.is_list, pads.is_list ? rank : 0);
}

/* output_shape overrides pads. The odd cell is cropped at the start unless auto_pad is SAME_UPPER.
 */
static bool read_output_shape(call *c)
{
    int64_t sizes[SP_MAX_RANK] = {0};
    if (!c->args[ROLE_OUTPUT_SHAPE])
        return true;
    if (!read_sizes(c, ROLE_OUTPUT_SHAPE, 1, sizes))
        return false;
    for (int i = 0; i < c->op.rank; i++) {
        c->op.axes[i].output = sizes[i];
        c->op.axes[i].before = c->op.axes[i].after = 0;
    }
    if (c->op.pad_mode == SP_PAD_EXPLICIT || c->op.pad_mode == SP_PAD_VALID) {
        c->op.pad_mode = SP_PAD_SAME_LOWER;
        c->mode = "explicit";
    }
    return true;
}

static bool read_call(call *c)
{
    if (!read_window(c) || !read_padding(c) || !read_options(c))
        return false;
    if (!read_output_padding(c))
        return false;
    if (c->op.pad_mode != SP_PAD_EXPLICIT)
        c->op.ceil_mode = false; /* auto_pad has its own formulas for the output's size. */
    if (c->info->family == UNPOOL)
        c->op.index_order = c->dialect->max_pool.index_order;
    return read_output_shape(c);
}

/* The specification leaves the rounding open, so these are ONNX Runtime's. */
static const quantization_rules quantization = {.convolution = SP_ROUND_FLOAT,
                                                .average = SP_ROUND_DEQUANTIZED,
                                                .whole_average = SP_ROUND_FLOAT_GLOBAL,
                                                .pools_rescale = true};

const dialect onnx_dialect = {
    .name = "onnx",
    .title = "ONNX",
    .families = WINDOWS | GLOBAL_POOLS | UNPOOL,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .max_pool = {.nan_rule = SP_NAN_PROPAGATES,
                 .nan_rule_with_indices = SP_NAN_PROPAGATES,
                 .adaptive_nan_rule = SP_NAN_PROPAGATES,
                 .unbounded = true,
                 .index_order = SP_INDEX_BATCH_CHANNEL_SPATIAL,
                 .flagged_index_order = SP_INDEX_BATCH_CHANNEL_REVERSED},
    .batch_norm_epsilon = 1e-5,
    .quantization = &quantization,
    .parameters = parameters,
    .read = read_call,
};
