/* torch.nn.functional, and the keywords of the nn modules. */
#include "api/frameworks/pytorch/dialect.h"

#include "api/calls/padding.h"
#include "api/frameworks/arguments.h"
#include "api/request/json.h"

static const keyword pad_modes[] = {
    {"valid", SP_PAD_VALID},
    {"same", SP_PAD_SAME},
    {0},
};

static const char only_zeros[] = "zeros for a transposed convolution";
static const keyword fills[] = {
    {"zeros", SP_FILL_CONSTANT},
    {"reflect", SP_FILL_REFLECT, FORWARD_CONVS, 0, only_zeros},
    {"replicate", SP_FILL_EDGE, FORWARD_CONVS, 0, only_zeros},
    {"circular", SP_FILL_WRAP, FORWARD_CONVS, 0, only_zeros},
    {0},
};

static const parameter parameters[] = {
    {"kernel_size", "The window's size.", ROLE_KERNEL, POOLS | LP_POOL | UNPOOL, VALUE_SIZES,
     REQUIRED},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, CONVS, VALUE_SIZES,
     DEFAULT(1)},
    {"stride", "The step from one window to the next.", ROLE_STRIDE, POOLS | LP_POOL | UNPOOL,
     VALUE_SIZES, DEFAULT_TO_KERNEL},
    {"padding", "A way to pad, or the cells to add on both sides of each axis.", ROLE_PADDING,
     FORWARD_CONVS, VALUE_SIZES, DEFAULT(SP_PAD_VALID), .keywords = pad_modes},
    {"padding", "The cells to crop from both sides of each axis of the output.", ROLE_PADDING,
     TRANSPOSED | UNPOOL, VALUE_SIZES, DEFAULT(0)},
    {"padding", "The cells to add on both sides of each axis, at most half the window.",
     ROLE_PADDING, POOLS, VALUE_SIZES, DEFAULT(0)},
    {"dilation", "The step from one tap of a window to the next.", ROLE_DILATION, CONVS | MAX_POOL,
     VALUE_SIZES, DEFAULT(1)},
    {"groups", "The number of channel groups: by default 1, or one per channel if depthwise.",
     ROLE_GROUPS, CONVS, VALUE_INTEGER},
    {"padding_mode", "What padded cells hold.", ROLE_BORDER, CONVS, VALUE_WORD,
     DEFAULT(SP_FILL_CONSTANT), .keywords = fills},
    {"output_padding", "Cells added to the end of each axis of the output.", ROLE_OUTPUT_PADDING,
     TRANSPOSED, VALUE_SIZES, DEFAULT(0)},
    {"ceil_mode", "Whether the output's size is rounded up.", ROLE_CEIL_MODE, POOLS | LP_POOL,
     VALUE_FLAG, DEFAULT(false)},
    {"count_include_pad", "Whether padded cells count in the divisor.", ROLE_BORDER, AVG_POOL,
     VALUE_FLAG, DEFAULT(true)},
    {"divisor_override", "The number to divide each window's sum by, in place of its size.",
     ROLE_DIVISOR, AVG_POOL, VALUE_INTEGER},
    {"p", "The power of the norm.", ROLE_POWER, LP_POOL, VALUE_NUMBER, REQUIRED,
     .aliases = {"norm_type"}},
    {"output_size", "The output's spatial sizes. A null in the list keeps the input's.",
     ROLE_OUTPUT_SHAPE, ADAPTIVE_POOLS, VALUE_SIZES, REQUIRED},
    {"output_size", "The output's spatial sizes, where the stride leaves several possible.",
     ROLE_OUTPUT_SHAPE, TRANSPOSED | UNPOOL, VALUE_SIZES},
    {"in_channels", "The input's channels, which are checked.", ROLE_IN_CHANNELS, CONVS,
     VALUE_INTEGER},
    {"out_channels", "The output's channels, which are checked against the filter.",
     ROLE_OUT_CHANNELS, CONVS, VALUE_INTEGER},
    {"kernel_size", "The window's size, which is checked against the filter.", ROLE_KERNEL, CONVS,
     VALUE_SIZES},
    {"bias", "As a flag, whether the layer has a bias, which is zero unless one is given.",
     ROLE_HAS_BIAS, CONVS, VALUE_FLAG},
    {0},
};

static bool read_padding(call *c)
{
    const field *f = c->args[ROLE_PADDING];
    if (!c->parameters[ROLE_PADDING])
        return true;
    if (c->parameters[ROLE_PADDING]->keywords && (!f || field_is_string(f)))
        return read_pad_mode(c, ROLE_PADDING);
    if (!f) /* Replies call this "valid", and not "explicit". */
        return true;
    int64_t sizes[SP_MAX_RANK] = {0};
    return read_sizes(c, ROLE_PADDING, 0, sizes) && set_pads(c, sizes, 1, 0);
}

/* The library takes an output of 0 for the input's size, which is what None means. */
static bool read_adaptive_size(call *c)
{
    const field *f = c->args[ROLE_OUTPUT_SHAPE];
    int64_t sizes[SP_MAX_RANK] = {0};
    form items = {0};
    if (f && text_starts(f->value, "[") && !json_read_elements(c->job, f, MOST_INTEGERS, &items))
        return false;
    if (items.count != c->op.rank && !read_sizes(c, ROLE_OUTPUT_SHAPE, 1, sizes))
        return false;
    for (int i = 0; i < c->op.rank; i++) {
        if (items.count == c->op.rank && !field_is_null(&items.fields[i])) {
            items.fields[i].name = f->name;
            if (!read_integer(c->job, &items.fields[i], &sizes[i]))
                return false;
            if (sizes[i] < 1)
                return refuse_value(c->job, f, "at least 1");
        }
        c->op.axes[i].output = sizes[i];
    }
    c->mode = "adaptive";
    return true;
}

/* The list may begin with the batch and the channels, which PyTorch skips. */
static bool read_output_size(call *c)
{
    const field *f = c->args[ROLE_OUTPUT_SHAPE];
    int rank = c->op.rank;
    integers list;
    if (!read_integers(c->job, f, &list))
        return false;
    if (list.count != rank && list.count != rank + 2)
        return refuse_value(c->job, f,
                            text_format(c->job->arena, "a list of %d or %d", rank, rank + 2));
    for (int i = 0; i < rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        axis->output = list.values[list.count - rank + i];
        axis->output_padding = 0; /* A size overrides it. */
        if (axis->output < 1)
            return refuse_value(c->job, f, "at least 1 on each spatial axis");
    }
    return true;
}

static bool read_call(call *c)
{
    if (!read_window(c) || !read_padding(c))
        return false;
    for (const sp_axis *axis = c->op.axes; axis < c->op.axes + c->op.rank; axis++) {
        if (c->op.pad_mode == SP_PAD_SAME && axis->stride > 1)
            return refuse_in_dialect(c, ROLE_STRIDE, "1 when padding is \"same\"");
        if (c->info->family & POOLS && axis->before > axis->kernel / 2)
            return refuse_in_dialect(c, ROLE_PADDING, "at most half of kernel_size");
    }
    if (!read_output_padding(c) || !read_options(c))
        return false;
    if (c->info->family == LP_POOL) /* It takes the root of an average times the window's size. */
        c->op.norm.keeps_signs = c->op.norm.rescales = true;
    if (c->info->family == UNPOOL || (c->info->family == ADAPTIVE_MAX && c->returns_indices))
        c->op.index_order = SP_INDEX_SPATIAL;
    if (c->info->family == ADAPTIVE_MAX) {
        c->op.nan_rule = c->dialect->max_pool.adaptive_nan_rule;
        c->op.unbounded = !c->dialect->max_pool.adaptive_is_bounded;
    }
    if (c->info->family & ADAPTIVE_POOLS)
        return read_adaptive_size(c);
    return !c->args[ROLE_OUTPUT_SHAPE] || read_output_size(c);
}

/* An output_size must lie within a stride of the usual size. A transposed convolution can only
 * exceed that. */
static bool check_output_size(call *c, int index)
{
    const sp_axis *axis = &c->op.axes[index];
    sp_extent extent;
    if (!padding_resolve_axis(c->op, index, axis->input, &extent))
        return true; /* Resolving the whole op reports the error. */
    int64_t usual = extent.padded - 2 * axis->before;
    int64_t least = c->info->family == UNPOOL ? usual - axis->stride + 1 : usual;
    int64_t most = usual + axis->stride - 1;
    if (most < 1)
        return refuse_in_dialect(c, ROLE_PADDING, "small enough to leave an output");
    if (axis->output >= least && axis->output <= most)
        return true;
    return refuse_in_dialect(c, ROLE_OUTPUT_SHAPE,
                             text_format(c->job->arena, "in %" PRId64 "..%" PRId64 " on %s",
                                         least > 1 ? least : 1, most, sp_axis_name(&c->op, index)));
}

static bool check_axis(call *c, int index)
{
    const sp_op *op = &c->op;
    const sp_axis *axis = &op->axes[index];
    if (c->info->family & (AVG_POOL | LP_POOL) && op->rank == 3 && axis->kernel > axis->input)
        return refuse_in_dialect(
            c, ROLE_KERNEL,
            text_format(c->job->arena, "no larger than the unpadded input for %s", c->info->name));
    if (c->info->family & (TRANSPOSED | UNPOOL) && c->args[ROLE_OUTPUT_SHAPE])
        return check_output_size(c, index);
    bool repeats = op->fill == SP_FILL_REFLECT || op->fill == SP_FILL_WRAP;
    if (!repeats || !c->args[ROLE_BORDER])
        return true;
    sp_extent extent;
    if (!padding_resolve_axis(*op, index, axis->input, &extent))
        return true; /* Resolving the whole op reports the error. */
    int64_t most = axis->input - (op->fill == SP_FILL_REFLECT);
    if (extent.after <= most) /* The side before is never the larger one. */
        return true;
    return FAIL(c->job, SP_VALUE_ERROR, "padding",
                "padding_mode %s can pad at most %" PRId64 " on %s in the pytorch dialect, "
                "got %" PRId64 "; pad_fill has no such limit",
                parameter_word_for(c->parameters[ROLE_BORDER], (int)op->fill), most,
                sp_axis_name(op, index), extent.after);
}

static bool check_call(call *c)
{
    for (int i = 0; i < c->op.rank; i++)
        if (!check_axis(c, i))
            return false;
    return true;
}

static const quantization_rules quantization = {
    .convolution = SP_ROUND_FBGEMM, .average = SP_ROUND_FLOAT, .has_float_bias = true};

const dialect pytorch_dialect = {
    .name = "pytorch",
    .title = "PyTorch",
    .aliases = {"torch"},
    .families = CONVS | POOLS | LP_POOL | ADAPTIVE_POOLS | GLOBAL_POOLS | UNPOOL,
    .layout = SP_CHANNELS_FIRST,
    .filter_layout = SP_TAPS_LAST,
    .reads_unbatched = true,
    .single_lists = true,
    .max_pool = {.nan_rule = SP_NAN_PROPAGATES,
                 .nan_rule_with_indices = SP_NAN_PROPAGATES,
                 .adaptive_nan_rule = SP_NAN_PROPAGATES,
                 .unbounded = true,
                 .index_order = SP_INDEX_SPATIAL},
    .batch_norm_epsilon = 1e-5,
    .quantization = &quantization,
    .parameters = parameters,
    .read = read_call,
    .check = check_call,
};
