/* torch.nn.functional, with the padding_mode of the nn.Conv modules. */
#include "api/frameworks/pytorch/dialect.h"
#include "api/calls/padding.h"

#include "api/frameworks/arguments.h"

static const parameter parameters[] = {
    {"kernel_size", ROLE_KERNEL, POOLS},
    {"stride", ROLE_STRIDE, ALL_FAMILIES},
    {"padding", ROLE_PADDING, ALL_FAMILIES},
    {"dilation", ROLE_DILATION, CONVS | MAX_POOL},
    {"groups", ROLE_GROUPS, CONVS},
    {"padding_mode", ROLE_BORDER, CONVS},
    {"output_padding", ROLE_OUTPUT_PADDING, TRANSPOSED},
    {"ceil_mode", ROLE_CEIL_MODE, POOLS},
    {"count_include_pad", ROLE_BORDER, AVG_POOL},
    {"divisor_override", ROLE_DIVISOR, AVG_POOL},
    {0},
};

static bool read_padding(call *c)
{
    static const char *const words[] = {"valid", "same", NULL};
    static const sp_pad_mode modes[] = {SP_PAD_VALID, SP_PAD_SAME};
    int64_t sizes[SP_MAX_RANK];
    if (!c->args[ROLE_PADDING])
        return true;
    if (!field_is_string(c->args[ROLE_PADDING]) || !(c->info->family & FORWARD_CONVS))
        return read_sizes(c, ROLE_PADDING, 0, sizes) && set_pads(c, sizes, 1, 0);
    if (!read_pad_mode(c, ROLE_PADDING, words, modes))
        return false;
    for (int i = 0; i < c->op.rank; i++)
        if (c->op.pad_mode == SP_PAD_SAME && c->op.axes[i].stride > 1)
            return refuse_in_dialect(c, ROLE_STRIDE, "1 when padding is \"same\"");
    return true;
}

static bool read_padding_mode(call *c)
{
    static const char *const words[] = {"zeros", "reflect", "replicate", "circular", NULL};
    static const sp_fill fills[] = {SP_FILL_CONSTANT, SP_FILL_REFLECT, SP_FILL_EDGE, SP_FILL_WRAP};
    int word = 0;
    if (!read_word(c->job, c->args[ROLE_BORDER], words, &word))
        return false;
    if (word == 0)
        return true;
    if (c->info->family == TRANSPOSED)
        return refuse_in_dialect(c, ROLE_BORDER, "zeros for a transposed convolution");
    c->op.fill = fills[word];
    return true;
}

static bool read_pool(call *c)
{
    sp_op *op = &c->op;
    if (!read_flag(c->job, c->args[ROLE_CEIL_MODE], &op->ceil_mode))
        return false;
    for (int i = 0; i < op->rank; i++)
        if (op->axes[i].before > op->axes[i].kernel / 2)
            return refuse_in_dialect(c, ROLE_PADDING, "at most half of kernel_size");
    if (op->kind == SP_MAX_POOL) {
        op->nan_rule = SP_NAN_PROPAGATES;
        op->unbounded = true;
        op->index_order = c->returns_indices ? SP_INDEX_SPATIAL : SP_INDEX_NONE;
        return true;
    }
    if (!read_integer(c->job, c->args[ROLE_DIVISOR], &op->divisor))
        return false;
    if (c->args[ROLE_DIVISOR] && op->divisor == 0)
        return refuse_value(c->job, c->args[ROLE_DIVISOR], "other than 0");
    return read_count_include_pad(c, true);
}

static bool read_call(call *c)
{
    bool pools = c->info->family & POOLS;
    if ((pools && !require(c, ROLE_KERNEL)) || !read_window(c, true) || !read_padding(c))
        return false;
    return pools ? read_pool(c) : read_output_padding(c) && read_padding_mode(c);
}

static bool check_axis(call *c, int index)
{
    const sp_op *op = &c->op;
    const sp_axis *axis = &op->axes[index];
    if (op->kind == SP_AVG_POOL && op->rank == 3 && axis->kernel > axis->input)
        return refuse_in_dialect(c, ROLE_KERNEL,
                                 "no larger than the unpadded input for avg_pool3d");
    bool repeats = op->fill == SP_FILL_REFLECT || op->fill == SP_FILL_WRAP;
    sp_extent extent;
    if (!repeats || !c->args[ROLE_BORDER] ||
        !padding_resolve_axis(*op, index, axis->input, &extent))
        return true;
    int64_t most = axis->input - (op->fill == SP_FILL_REFLECT);
    return extent.after <= most || /* it is never the smaller side */
           FAIL(c->job, SP_VALUE_ERROR, "padding",
                "padding_mode %s can pad at most %" PRId64 " on %s in the pytorch dialect, "
                "got %" PRId64 "; pad_fill has no such limit",
                op->fill == SP_FILL_REFLECT ? "reflect" : "circular", most, sp_axis_name(op, index),
                extent.after);
}

static bool check_call(call *c)
{
    for (int i = 0; i < c->op.rank; i++)
        if (!check_axis(c, i))
            return false;
    return true;
}

const dialect pytorch_dialect = {
    .name = "pytorch",
    .title = "PyTorch",
    .families = CONVS | POOLS,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .reads_unbatched = true,
    .single_lists = true,
    .parameters = parameters,
    .read = read_call,
    .check = check_call,
};
