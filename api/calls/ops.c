#include "api/calls/ops.h"

#include <assert.h>

static const op_traits conv = {
    .name = "conv",
    .default_fill = SP_FILL_CONSTANT,
    .filter_channel_axes = 2,
    .axes_after_taps = {"in/groups", "out"},
    .axes_before_taps = {"out", "in/groups"},
    .arithmetic = {"", " + ", " x "},
};

static const op_traits depthwise_conv = {
    .name = "depthwise_conv",
    .default_fill = SP_FILL_CONSTANT,
    .filter_channel_axes = 2,
    .axes_after_taps = {"in", "multiplier"},
    .axes_before_taps = {"out", "in/groups"},
    .arithmetic = {"", " + ", " x "},
};

/* The traits of its filter are those of the depthwise stage. */
static const op_traits separable_conv = {
    .name = "separable_conv",
    .default_fill = SP_FILL_CONSTANT,
    .filter_channel_axes = 2,
    .axes_after_taps = {"in", "multiplier"},
    .axes_before_taps = {"out", "in/groups"},
    .arithmetic = {"", " + ", " x "},
};

static const op_traits conv_transpose = {
    .name = "conv_transpose",
    .default_fill = SP_FILL_IGNORED,
    .filter_channel_axes = 2,
    .axes_after_taps = {"out", "in"},
    .axes_before_taps = {"in", "out/groups"},
    .arithmetic = {"", " + ", " x "},
};

static const op_traits max_pool = {
    .name = "max_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"max(", ", "},
};

static const op_traits avg_pool = {
    .name = "avg_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"(", " + "},
};

static const op_traits lp_pool = {
    .name = "lp_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"(", " + "},
};

static const op_traits adaptive_max_pool = {
    .name = "adaptive_max_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"max(", ", "},
};

static const op_traits adaptive_avg_pool = {
    .name = "adaptive_avg_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"(", " + "},
};

static const op_traits global_max_pool = {
    .name = "global_max_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"max(", ", "},
};

static const op_traits global_avg_pool = {
    .name = "global_avg_pool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"(", " + "},
};

static const op_traits max_unpool = {
    .name = "max_unpool",
    .default_fill = SP_FILL_IGNORED,
    .arithmetic = {"", ", then "},
};

static const op_traits dilation = {
    .name = "dilation",
    .default_fill = SP_FILL_IGNORED,
    .filter_channel_axes = 1,
    .axes_after_taps = {"channels"},
    .axes_before_taps = {"channels"},
    .arithmetic = {"max(", ", ", " + "},
};

static const op_traits erosion = {
    .name = "erosion",
    .default_fill = SP_FILL_IGNORED,
    .filter_channel_axes = 1,
    .axes_after_taps = {"channels"},
    .axes_before_taps = {"channels"},
    .arithmetic = {"min(", ", ", " - "},
};

const op_info ops[] = {
    {"conv1d", CONV, SP_CONV, 1, &conv},
    {"conv2d", CONV, SP_CONV, 2, &conv},
    {"conv3d", CONV, SP_CONV, 3, &conv},
    {"depthwise_conv1d", DEPTHWISE, SP_CONV, 1, &depthwise_conv},
    {"depthwise_conv2d", DEPTHWISE, SP_CONV, 2, &depthwise_conv},
    {"separable_conv1d", SEPARABLE, SP_CONV, 1, &separable_conv},
    {"separable_conv2d", SEPARABLE, SP_CONV, 2, &separable_conv},
    {"conv_transpose1d", TRANSPOSED, SP_CONV_TRANSPOSE, 1, &conv_transpose},
    {"conv_transpose2d", TRANSPOSED, SP_CONV_TRANSPOSE, 2, &conv_transpose},
    {"conv_transpose3d", TRANSPOSED, SP_CONV_TRANSPOSE, 3, &conv_transpose},
    {"max_pool1d", MAX_POOL, SP_MAX_POOL, 1, &max_pool},
    {"max_pool2d", MAX_POOL, SP_MAX_POOL, 2, &max_pool},
    {"max_pool3d", MAX_POOL, SP_MAX_POOL, 3, &max_pool},
    {"avg_pool1d", AVG_POOL, SP_AVG_POOL, 1, &avg_pool},
    {"avg_pool2d", AVG_POOL, SP_AVG_POOL, 2, &avg_pool},
    {"avg_pool3d", AVG_POOL, SP_AVG_POOL, 3, &avg_pool},
    {"lp_pool1d", LP_POOL, SP_LP_POOL, 1, &lp_pool},
    {"lp_pool2d", LP_POOL, SP_LP_POOL, 2, &lp_pool},
    {"lp_pool3d", LP_POOL, SP_LP_POOL, 3, &lp_pool},
    {"adaptive_max_pool1d", ADAPTIVE_MAX, SP_ADAPTIVE_MAX_POOL, 1, &adaptive_max_pool},
    {"adaptive_max_pool2d", ADAPTIVE_MAX, SP_ADAPTIVE_MAX_POOL, 2, &adaptive_max_pool},
    {"adaptive_max_pool3d", ADAPTIVE_MAX, SP_ADAPTIVE_MAX_POOL, 3, &adaptive_max_pool},
    {"adaptive_avg_pool1d", ADAPTIVE_AVG, SP_ADAPTIVE_AVG_POOL, 1, &adaptive_avg_pool},
    {"adaptive_avg_pool2d", ADAPTIVE_AVG, SP_ADAPTIVE_AVG_POOL, 2, &adaptive_avg_pool},
    {"adaptive_avg_pool3d", ADAPTIVE_AVG, SP_ADAPTIVE_AVG_POOL, 3, &adaptive_avg_pool},
    {"global_max_pool", GLOBAL_MAX, SP_MAX_POOL, 0, &global_max_pool},
    {"global_avg_pool", GLOBAL_AVG, SP_AVG_POOL, 0, &global_avg_pool},
    {"max_unpool1d", UNPOOL, SP_MAX_UNPOOL, 1, &max_unpool},
    {"max_unpool2d", UNPOOL, SP_MAX_UNPOOL, 2, &max_unpool},
    {"max_unpool3d", UNPOOL, SP_MAX_UNPOOL, 3, &max_unpool},
    {"dilation1d", DILATION, SP_DILATION, 1, &dilation},
    {"dilation2d", DILATION, SP_DILATION, 2, &dilation},
    {"dilation3d", DILATION, SP_DILATION, 3, &dilation},
    {"erosion1d", EROSION, SP_EROSION, 1, &erosion},
    {"erosion2d", EROSION, SP_EROSION, 2, &erosion},
    {"erosion3d", EROSION, SP_EROSION, 3, &erosion},
    {0},
};

const op_info *op_find(text name)
{
    for (const op_info *op = ops; op->name; op++)
        if (text_is(name, op->name))
            return op;
    return NULL;
}

const op_info *op_of_kind(sp_kind kind, int rank)
{
    const op_info *op = ops;
    while (op->name && (op->kind != kind || op->rank != rank))
        op++;
    assert(op->name);
    return op;
}
