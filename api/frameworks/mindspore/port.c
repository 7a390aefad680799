/* Translates to the primitives of mindspore.ops. */
#include "api/frameworks/mindspore/port.h"

#include "api/frameworks/mindspore/dialect.h"
#include "api/frameworks/script.h"
#include "api/request/json.h"

static void adapt(translation *t)
{
    const sp_op *op = &t->op;
    if (op->kind == SP_EROSION)
        t->refusal = "MindSpore has no erosion";
    else if (!dialect_has(&mindspore_dialect, t->source->info))
        t->refusal = "samepad knows only MindSpore's forward 2-D ops";
    else if (t->source->info->family & POOLS && is_dilated(op))
        t->refusal = "MindSpore's MaxPool and AvgPool have no dilation";
    if (op->kind != SP_DILATION)
        return;
    int largest = target_parameter(t, ROLE_STRIDE)->largest;
    if (op->axes[0].stride > largest || op->axes[1].stride > largest)
        t->refusal = text_format(t->arena, "MindSpore's Dilation2D has no stride over %d", largest);
}

static bool spell(translation *t, const sp_op *op)
{
    if (!has_usual_fill(op) || op->ceil_mode || op->divisor)
        return false;
    bool pools = t->source->info->family & POOLS, convolves = op->kind == SP_CONV;
    const sp_axis *y = &op->axes[0], *x = &op->axes[1];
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
        json_add_integers(t->args, target_parameter(t, ROLE_PADDING)->name,
                          (int64_t[]){y->before, y->after, x->before, x->after}, 4);
    if (convolves && op->groups > 1)
        spell_integer(t, ROLE_GROUPS, op->groups);
    return true;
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
    script_line(t, "%s = nn_ops.%s(%s)(%s%s)", name, classes[t->op.kind], script_arguments(t, "()"),
                x, t->source->filter.name ? ", w" : "");
    return name;
}

const framework mindspore_framework = {
    .dialect = &mindspore_dialect,
    .imports = "import mindspore as ms\nfrom mindspore.ops.operations import nn_ops\n",
    .adapt = adapt,
    .spell = spell,
    .to_tensor = "ms.Tensor",
    .ones_like = "ms.ops.ones_like",
    .pad = pad,
    .apply = apply,
};
