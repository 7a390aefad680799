/* Conv, ConvTranspose, MaxPool and AveragePool as the ONNX specification has them at opset 22. */
#include "api/frameworks/onnx/dialect.h"

#include "api/frameworks/arguments.h"

static const parameter parameters[] = {
    {"kernel_shape", ROLE_KERNEL, ALL_FAMILIES},
    {"strides", ROLE_STRIDE, ALL_FAMILIES},
    {"pads", ROLE_PADDING, ALL_FAMILIES},
    {"auto_pad", ROLE_PAD_MODE, ALL_FAMILIES},
    {"dilations", ROLE_DILATION, ALL_FAMILIES},
    {"group", ROLE_GROUPS, CONVS},
    {"output_padding", ROLE_OUTPUT_PADDING, TRANSPOSED},
    {"output_shape", ROLE_OUTPUT_SHAPE, TRANSPOSED},
    {"ceil_mode", ROLE_CEIL_MODE, POOLS},
    {"count_include_pad", ROLE_BORDER, AVG_POOL},
    {"storage_order", ROLE_INDEX_ORDER, MAX_POOL},
    {0},
};

/* NOTSET leaves the op's mode explicit. */
static bool read_padding(call *c)
{
    static const char *const words[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    static const sp_pad_mode modes[] = {SP_PAD_EXPLICIT, SP_PAD_VALID, SP_PAD_SAME,
                                        SP_PAD_SAME_LOWER};
    const field *f = c->args[ROLE_PADDING];
    int rank = c->op.rank;
    integers pads;
    c->op.pad_mode = SP_PAD_EXPLICIT;
    if (!read_pad_mode(c, ROLE_PAD_MODE, words, modes) || !read_integers(c->job, f, &pads))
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

/* It overrides pads. The odd cell is cropped at the start unless auto_pad is SAME_UPPER. */
static bool read_output_shape(call *c)
{
    int64_t sizes[SP_MAX_RANK];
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

static bool read_pool(call *c)
{
    sp_op *op = &c->op;
    bool column_major = false;
    if (!read_flag(c->job, c->args[ROLE_CEIL_MODE], &op->ceil_mode) ||
        !read_flag(c->job, c->args[ROLE_INDEX_ORDER], &column_major))
        return false;
    op->ceil_mode &= op->pad_mode == SP_PAD_EXPLICIT; /* auto_pad has formulas of its own */
    op->nan_rule = SP_NAN_PROPAGATES;
    op->unbounded = true;
    if (c->returns_indices)
        op->index_order =
            column_major ? SP_INDEX_BATCH_CHANNEL_REVERSED : SP_INDEX_BATCH_CHANNEL_SPATIAL;
    return read_count_include_pad(c, false);
}

static bool read_call(call *c)
{
    bool pools = c->info->family & POOLS;
    if ((pools && !require(c, ROLE_KERNEL)) || !read_window(c, false) || !read_padding(c))
        return false;
    return pools ? read_pool(c) : read_output_padding(c) && read_output_shape(c);
}

const dialect onnx_dialect = {
    .name = "onnx",
    .title = "ONNX",
    .families = CONVS | POOLS,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .parameters = parameters,
    .read = read_call,
};
