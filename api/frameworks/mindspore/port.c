/* Translates to the primitives of mindspore.ops. */
#include "api/frameworks/mindspore/port.h"

#include "api/frameworks/mindspore/dialect.h"
#include "api/frameworks/pytorch/port.h"
#include "api/frameworks/script.h"
#include "api/request/json.h"

#include <math.h>

static void adapt(translation *t)
{
    const sp_op *op = &t->op;
    if (op->kind == SP_EROSION)
        t->refusal = "MindSpore has no erosion";
    else if (op->rank != 2)
        t->refusal = "samepad knows only MindSpore's 2-D ops";
    else if (t->source->info->family & POOLS && is_dilated(op))
        t->refusal = "MindSpore's MaxPool and AvgPool have no dilation";
    else if (op->kind == SP_LP_POOL && op->norm.p != floor(op->norm.p))
        t->refusal =
            "MindSpore's Lp pool gives 0, and not NaN, for a negative cell if p is fractional";
    else if (op->kind == SP_LP_POOL)
        pytorch_adapt_lp_pool(t);
    if (op->kind != SP_DILATION)
        return;
    int largest = target_parameter(t, ROLE_STRIDE)->largest;
    if (op->axes[0].stride > largest || op->axes[1].stride > largest)
        t->refusal = text_format(t->arena, "MindSpore's Dilation2D has no stride over %d", largest);
}

static void spell_sides(translation *t, const sp_op *op)
{
    const sp_axis *y = &op->axes[0], *x = &op->axes[1];
    json_add_integers(t->args, target_parameter(t, ROLE_PADDING)->name,
                      (int64_t[]){y->before, y->after, x->before, x->after}, 4);
}

/* The layer's own output_padding adds plain zeros, so it is never used. */
static bool spell_transposed(translation *t, const sp_op *op)
{
    bool extends = false, fills_strides = true;
    for (int i = 0; i < op->rank; i++) {
        const sp_axis *axis = &op->axes[i];
        int64_t gap = axis->stride - t->source->geometry.axes[i].effective_kernel;
        if (axis->output)
            return false;
        extends |= axis->output_padding > 0;
        fills_strides &= axis->output_padding == (gap > 0 ? gap : 0);
    }
    sp_pad_mode mode = op->pad_mode;
    if (mode == SP_PAD_VALID && !fills_strides)
        mode = SP_PAD_EXPLICIT;
    if (extends && mode != SP_PAD_VALID)
        return false;
    spell_integer(t, ROLE_IN_CHANNELS, op->channels);
    spell_integer(t, ROLE_OUT_CHANNELS, op->out_channels);
    SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, op, stride);
    SPELL_SIZES(t, ROLE_DILATION, op, dilation);
    if (mode == SP_PAD_EXPLICIT)
        spell_sides(t, op);
    if (op->groups > 1)
        spell_integer(t, ROLE_GROUPS, op->groups);
    return spell_keyword(t, ROLE_PAD_MODE, (int)mode);
}

static bool spell(translation *t, const sp_op *op)
{
    if (op->kind == SP_CONV_TRANSPOSE)
        return spell_transposed(t, op);
    if (op->kind == SP_LP_POOL)
        return pytorch_spell_lp_pool(t, op);
    if (!has_usual_fill(op) || op->ceil_mode || op->divisor)
        return false;
    bool pools = t->source->info->family & POOLS, convolves = op->kind == SP_CONV;
    if (convolves)
        spell_integer(t, ROLE_OUT_CHANNELS, op->out_channels);
    if (convolves || pools)
        SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, op, stride);
    if (!pools)
        SPELL_SIZES(t, ROLE_DILATION, op, dilation);
    if (!spell_keyword(t, ROLE_PAD_MODE, (int)op->pad_mode))
        return false;
    if (op->pad_mode == SP_PAD_EXPLICIT)
        spell_sides(t, op);
    if (convolves && op->groups > 1)
        spell_integer(t, ROLE_GROUPS, op->groups);
    return true;
}

static bool spell_whole(translation *t)
{
    if (is_global(t)) {
        name_global_pool(t);
        return true;
    }
    if (t->op.rank != 2)
        return false;
    return t->op.kind == SP_MAX_UNPOOL ? pytorch_spell_unpool(t) : pytorch_spell_adaptive_pool(t);
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    if (fill != SP_FILL_CONSTANT)
        return script_gather(t, x, s, fill, "ms.ops.gather");
    script_line(t, "%s = ms.ops.pad(%s, (%s), value=%s)", name, x, script_sides_reversed(t, s),
                script_number(t, value));
    return name;
}

static const char *apply(translation *t, const char *name, const char *x, bool with_bias)
{
    static const char *const classes[] = {[SP_CONV] = "Conv2D",
                                          [SP_MAX_POOL] = "MaxPool",
                                          [SP_AVG_POOL] = "AvgPool",
                                          [SP_DILATION] = "Dilation2D"};
    (void)with_bias;
    if (t->is_whole && is_global(t)) {
        script_line(t, "%s = ms.ops.%s(%s, %s, True)", name, is_maximum(t) ? "amax" : "mean", x,
                    script_spatial_axes(t, t->op.layout));
        return name;
    }
    if (t->is_whole || t->op.kind == SP_LP_POOL) {
        script_line(t, "%s = ms.ops.%s(%s%s, %s)", name, t->name, x, script_filter_argument(t),
                    script_arguments(t, "()"));
        return name;
    }
    if (t->op.kind == SP_CONV_TRANSPOSE) {
        script_line(t, "layer = ms.nn.Conv2dTranspose(%s, dtype=w.dtype)",
                    script_arguments(t, "()"));
        script_line(t, "layer.weight.set_data(w)");
        script_line(t, "%s = layer(%s)", name, x);
        return name;
    }
    script_line(t, "%s = nn_ops.%s(%s)(%s%s)", name, classes[t->op.kind], script_arguments(t, "()"),
                x, script_filter_argument(t));
    return name;
}

const framework mindspore_framework = {
    .dialect = &mindspore_dialect,
    .imports = "import mindspore as ms\nfrom mindspore.ops.operations import nn_ops\n",
    .adapt = adapt,
    .spell = spell,
    .spell_whole = spell_whole,
    .to_tensor = "ms.Tensor",
    .ones_like = "ms.ops.ones_like",
    .activations = {[ACTIVATION_RELU] = "ms.ops.relu",
                    [ACTIVATION_RELU6] = "ms.ops.relu6",
                    [ACTIVATION_HARD_TANH] = "ms.ops.hardtanh"},
    .pad = pad,
    .apply = apply,
};
