/* tf.nn, and the keywords of Keras's layers. */
#include "api/frameworks/tensorflow/dialect.h"

#include "api/frameworks/arguments.h"

static const keyword pad_modes[] = {
    {"VALID", SP_PAD_VALID},
    {"SAME", SP_PAD_SAME},
    {"CAUSAL", SP_PAD_CAUSAL, FORWARD_CONVS | SEPARABLE, 1,
     "VALID or SAME, as CAUSAL is for conv1d and its depthwise and separable forms,"},
    {0},
};

static const parameter parameters[] = {
    {"ksize", "The window's size.", ROLE_KERNEL, POOLS, VALUE_SIZES, REQUIRED,
     .aliases = {"pool_size", "window_shape"}},
    {"strides", "The step from one window to the next.", ROLE_STRIDE, CONV_LAYERS | MORPHOLOGY,
     VALUE_SIZES, DEFAULT(1), .aliases = {"stride"}},
    {"strides", "The step from one window to the next.", ROLE_STRIDE, POOLS, VALUE_SIZES,
     DEFAULT_TO_KERNEL, .aliases = {"stride"}},
    {"dilations", "The step from one tap of a window to the next.", ROLE_DILATION,
     CONV_LAYERS | MORPHOLOGY, VALUE_SIZES, DEFAULT(1), .aliases = {"dilation_rate"}},
    {"padding", "A way to pad, or a [before, after] pair for each axis.", ROLE_PADDING,
     CONV_LAYERS | MAX_POOL, VALUE_PAIRS, DEFAULT(SP_PAD_VALID), .keywords = pad_modes},
    {"padding", "A way to pad.", ROLE_PADDING, AVG_POOL | MORPHOLOGY, VALUE_WORD,
     DEFAULT(SP_PAD_VALID), .keywords = pad_modes},
    {"output_shape", "The output's size, which makes SAME the default padding if it fits.",
     ROLE_OUTPUT_SHAPE, TRANSPOSED, VALUE_SIZES},
    {"include_batch_in_index", "Whether indices count over the batch too.", ROLE_INDEX_ORDER,
     MAX_POOL, VALUE_FLAG, DEFAULT(false)},
    {"keepdims", "Whether the output keeps the spatial axes, with one cell each.", ROLE_KEEP_AXES,
     GLOBAL_POOLS, VALUE_FLAG, DEFAULT(false)},
    {"output_padding", "Cells added to the end of each axis of the output, by Keras's rule.",
     ROLE_OUTPUT_PADDING, TRANSPOSED, VALUE_SIZES},
    {"filters", "As a number, the output's channels.", ROLE_OUT_CHANNELS,
     CONV | TRANSPOSED | SEPARABLE, VALUE_INTEGER},
    {"kernel_size", "The window's size, which is checked against the filter.", ROLE_KERNEL,
     CONV_LAYERS, VALUE_SIZES},
    {"groups", "The number of channel groups, which by default follows from the filter.",
     ROLE_GROUPS, CONV, VALUE_INTEGER},
    {"depth_multiplier", "The channels that the depthwise filter makes of each input channel.",
     ROLE_MULTIPLIER, PER_CHANNEL_CONVS, VALUE_INTEGER},
    {"use_bias", "Whether the layer has a bias, which is zero unless one is given.", ROLE_HAS_BIAS,
     CONV_LAYERS, VALUE_FLAG},
    {0},
};

static const layer_keyword layer_keywords[] = {
    {"dilations", POOLS, "tf.nn.pool"},
    {"rate", CONVS, "tf.nn.atrous_conv2d"},
    {0},
};

/* Where the channel axis and the first spatial one lie in a list that covers all axes. */
static ptrdiff_t channel_axis(const call *c)
{
    return c->op.layout == SP_CHANNELS_FIRST ? 1 : c->op.rank + 1;
}

static ptrdiff_t first_spatial_axis(const call *c)
{
    return c->op.layout == SP_CHANNELS_FIRST ? 2 : 1;
}

static bool read_explicit_padding(call *c)
{
    const field *f = c->args[ROLE_PADDING];
    int rank = c->op.rank;
    integers list;
    if (!read_pairs(c->job, f, &list))
        return false;
    if (c->parameters[ROLE_PADDING]->kind != VALUE_PAIRS)
        return refuse_in_dialect(c, ROLE_PADDING, "VALID or SAME for this op");
    const int64_t *pairs = list.values;
    if (list.count == 2 * (rank + 2)) {
        const int64_t *channel = pairs + 2 * channel_axis(c);
        if (pairs[0] || pairs[1] || channel[0] || channel[1])
            return refuse_value(c->job, f, "[0, 0] on the batch and channel axes");
        pairs += 2 * first_spatial_axis(c);
    } else if (list.count != 2 * rank) {
        return refuse_value(c->job, f,
                            text_format(c->job->arena, "%d or %d pairs", rank, rank + 2));
    }
    return set_pads(c, pairs, 2, 1);
}

static bool check_pool_padding(call *c)
{
    for (const sp_axis *axis = c->op.axes; axis < c->op.axes + c->op.rank; axis++)
        if (axis->before >= axis->kernel || axis->after >= axis->kernel)
            return refuse_in_dialect(c, ROLE_PADDING,
                                     text_format(c->job->arena, "below %s on each side",
                                                 call_argument_name(c, ROLE_KERNEL)));
    return true;
}

bool tensorflow_read_padding(call *c)
{
    const field *f = c->args[ROLE_PADDING];
    return f && !field_is_string(f) ? read_explicit_padding(c) : read_pad_mode(c, ROLE_PADDING);
}

/* Under SAME, Keras asks TensorFlow for (input - 1) x stride + span % 2 + output_padding cells. The
 * padding of that size does not depend on the input, so it is written out. */
static bool crop_as_keras(call *c, sp_axis *axis, int64_t added)
{
    int64_t span;
    if (__builtin_mul_overflow(axis->kernel - 1, axis->dilation, &span) || span == INT64_MAX)
        return true; /* Resolving the op reports the overflow. */
    span++;
    if (span % 2 + added == 0)
        return refuse_in_dialect(c, ROLE_OUTPUT_PADDING,
                                 "at least 1 under SAME when the window's span is even,");
    int64_t cropped = span - span % 2 - added;
    axis->before = cropped > 0 ? cropped / 2 : 0;
    axis->after = cropped > 0 ? cropped - axis->before : 0;
    axis->output_padding = cropped > 0 ? 0 : -cropped;
    return true;
}

static bool read_keras_output_padding(call *c)
{
    int64_t added[SP_MAX_RANK] = {0};
    if (!read_sizes(c, ROLE_OUTPUT_PADDING, 0, added))
        return false;
    bool is_same = c->op.pad_mode == SP_PAD_SAME;
    for (int i = 0; i < c->op.rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        if (added[i] >= axis->stride)
            return refuse_in_dialect(c, ROLE_OUTPUT_PADDING, "below the stride");
        axis->output_padding = added[i];
        if (is_same && !crop_as_keras(c, axis, added[i]))
            return false;
    }
    if (is_same) {
        c->op.pad_mode = SP_PAD_EXPLICIT;
        c->mode = "same";
    }
    return true;
}

/* TensorFlow accepts a size if the forward convolution maps it back to the input's. */
static bool maps_back(const call *c, int index, sp_pad_mode mode)
{
    sp_op forward = {.rank = 1, .batch = 1, .channels = 1, .out_channels = 1, .groups = 1};
    forward.pad_mode = mode;
    forward.axes[0] = c->op.axes[index];
    forward.axes[0].input = c->op.axes[index].output;
    forward.axes[0].output = 0;
    sp_geometry geometry;
    return sp_resolve(&forward, &geometry, NULL) &&
           geometry.axes[0].output == c->op.axes[index].input;
}

bool tensorflow_read_output_shape(call *c)
{
    const field *f = c->args[ROLE_OUTPUT_SHAPE];
    int rank = c->op.rank;
    integers list;
    if (!read_integers(c->job, f, &list))
        return false;
    if (list.is_list && list.count != rank && list.count != rank + 2)
        return refuse_value(c->job, f,
                            text_format(c->job->arena, "a list of %d or %d", rank, rank + 2));
    const int64_t *sizes = list.values + (list.count == rank + 2 ? first_spatial_axis(c) : 0);
    for (int i = 0; i < rank; i++) {
        c->op.axes[i].output = sizes[list.is_list ? i : 0];
        if (c->op.axes[i].output < 1)
            return refuse_value(c->job, f, "at least 1 on each spatial axis");
    }
    return true;
}

bool tensorflow_check_output_shape(call *c)
{
    const field *f = c->args[ROLE_OUTPUT_SHAPE];
    int rank = c->op.rank;
    integers list;
    if (!f)
        return true;
    if (!read_integers(c->job, f, &list))
        return false;
    if (list.count == rank + 2 &&
        (list.values[0] != c->op.batch || list.values[channel_axis(c)] != c->op.out_channels))
        return refuse_value(c->job, f,
                            text_format(c->job->arena,
                                        "a batch of %" PRId64 " with %" PRId64 " channels",
                                        c->op.batch, c->op.out_channels));
    for (int i = 0; i < rank; i++)
        if (!maps_back(c, i, c->op.pad_mode))
            return refuse_value(
                c->job, f,
                text_format(c->job->arena,
                            "a size that the forward convolution maps to the input's %" PRId64
                            " on %s",
                            c->op.axes[i].input, sp_axis_name(&c->op, i)));
    return true;
}

static bool read_transposed_size(call *c)
{
    if (c->args[ROLE_OUTPUT_SHAPE] && c->args[ROLE_OUTPUT_PADDING])
        return FAIL(c->job, SP_VALUE_ERROR, "output_padding",
                    "output_shape and output_padding both set the output's size; keep one");
    if (c->args[ROLE_OUTPUT_SHAPE] && !c->args[ROLE_PADDING])
        c->op.pad_mode = SP_PAD_SAME; /* the default of tf.nn.conv2d_transpose */
    if (c->args[ROLE_OUTPUT_SHAPE])
        return tensorflow_read_output_shape(c);
    if (c->args[ROLE_OUTPUT_PADDING])
        return read_keras_output_padding(c);
    extend_to_whole_strides(c);
    return true;
}

static bool read_call(call *c)
{
    if (!read_window(c) || !tensorflow_read_padding(c) || !read_options(c))
        return false;
    if (c->info->family == MAX_POOL && !check_pool_padding(c))
        return false;
    if (c->op.kind == SP_MAX_POOL && c->op.rank == 3)
        c->op.unbounded = true; /* max_pool3d keeps -inf, unlike the other ranks. */
    return c->info->family != TRANSPOSED || read_transposed_size(c);
}

/* An output_shape that only VALID gives needs no padding argument either. Such a size is never
 * cropped, so the values are the same under both modes. */
static bool check_call(call *c)
{
    for (int i = 0; i < c->op.rank && c->args[ROLE_OUTPUT_SHAPE] && !c->args[ROLE_PADDING]; i++)
        if (!maps_back(c, i, SP_PAD_SAME))
            c->op.pad_mode = SP_PAD_VALID;
    return tensorflow_check_output_shape(c);
}

const dialect tensorflow_dialect = {
    .name = "tensorflow",
    .title = "TensorFlow",
    .aliases = {"tf", "keras"},
    .families = CONV_LAYERS | POOLS | GLOBAL_POOLS | MORPHOLOGY,
    .infers_groups = true,
    .layout = SP_CHANNELS_LAST,
    .filter_layout = SP_TAPS_FIRST,
    .full_rank_lists = true,
    .single_lists = true,
    .max_pool = {.nan_rule = SP_NAN_IGNORED,
                 .nan_rule_with_indices = SP_NAN_IF_FIRST,
                 .adaptive_nan_rule = SP_NAN_PROPAGATES,
                 .index_order = SP_INDEX_SPATIAL_CHANNEL,
                 .flagged_index_order = SP_INDEX_BATCH_SPATIAL_CHANNEL},
    .batch_norm_epsilon = 1e-3,
    .parameters = parameters,
    .layer_keywords = layer_keywords,
    .read = read_call,
    .check = check_call,
};
