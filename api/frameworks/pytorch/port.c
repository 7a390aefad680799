/* Translates to torch.nn.functional. */
#include "api/frameworks/pytorch/port.h"

#include "api/frameworks/pytorch/dialect.h"
#include "api/frameworks/script.h"
#include "api/request/json.h"

/* The word that padding_mode and F.pad have for a fill that copies cells, or NULL. */
static const char *fill_word(sp_fill fill)
{
    const parameter *p = dialect_parameter_for(&pytorch_dialect, CONV, ROLE_BORDER);
    return fill == SP_FILL_CONSTANT ? NULL : parameter_word_for(p, (int)fill);
}

void pytorch_adapt_lp_pool(translation *t)
{
    compare_norms(t, (sp_norm){.keeps_signs = true, .rescales = true});
    if (is_dilated(&t->op))
        t->refusal =
            text_format(t->arena, "%s's Lp pools have no dilation", t->target->dialect->title);
}

static bool quantizes_per_channel(const call *c)
{
    const sp_quantization *q = &c->op.quantization;
    return q->filter_scales.count > 1 || q->filter_zero_points.count > 1;
}

static void adapt(translation *t)
{
    if (t->source->info->family & MORPHOLOGY)
        t->refusal = "PyTorch has no grayscale dilation or erosion";
    else if (t->op.kind == SP_AVG_POOL && is_dilated(&t->op))
        t->refusal = "PyTorch's average pools have no dilation";
    else if (t->op.kind == SP_CONV_TRANSPOSE && quantizes_per_channel(t->source))
        t->refusal = "PyTorch's quantized transposed convolution takes one scale and one zero "
                     "point for its whole filter";
    else if (t->op.kind == SP_LP_POOL)
        pytorch_adapt_lp_pool(t);
}

static bool spell_pool(translation *t, const sp_op *op)
{
    bool averages = op->kind == SP_AVG_POOL,
         counts = op->fill == SP_FILL_CONSTANT && op->fill_value.u == 0;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++)
        if (axis->before > axis->kernel / 2 ||
            (averages && op->rank == 3 && t->arguments_suffice && axis->kernel > axis->input))
            return false;
    if (op->ceil_mode)
        spell_value(t, ROLE_CEIL_MODE, cJSON_CreateTrue());
    if (averages && op->pad_mode == SP_PAD_EXPLICIT)
        spell_value(t, ROLE_BORDER, cJSON_CreateBool(counts));
    if (op->divisor)
        spell_integer(t, ROLE_DIVISOR, op->divisor);
    return (has_usual_fill(op) || (averages && counts)) && (!op->divisor || op->rank > 1);
}

/* It has no padding, and its ceil_mode suits only a source that also scales overhanging windows. */
bool pytorch_spell_lp_pool(translation *t, const sp_op *op)
{
    if (op->ceil_mode && !op->norm.rescales)
        return false;
    json_add_number(t->args, target_parameter(t, ROLE_POWER)->aliases[0], SP_FLOAT64,
                    (sp_scalar){.f = op->norm.p});
    if (op->rank == 1) /* lp_pool1d takes no list here. */
        spell_integer(t, ROLE_KERNEL, op->axes[0].kernel);
    else
        SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, op, stride);
    if (op->ceil_mode)
        spell_value(t, ROLE_CEIL_MODE, cJSON_CreateTrue());
    return op->pad_mode == SP_PAD_VALID;
}

bool pytorch_spell_unpool(translation *t)
{
    SPELL_SIZES(t, ROLE_KERNEL, &t->op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, &t->op, stride);
    SPELL_SIZES(t, ROLE_PADDING, &t->op, before);
    if (t->op.axes[0].output)
        SPELL_SIZES(t, ROLE_OUTPUT_SHAPE, &t->op, output);
    return t->source->op.index_order == SP_INDEX_SPATIAL;
}

bool pytorch_spell_adaptive_pool(translation *t)
{
    t->op.kind = is_maximum(t) ? SP_ADAPTIVE_MAX_POOL : SP_ADAPTIVE_AVG_POOL;
    t->name = op_of_kind(t->op.kind, t->op.rank)->name;
    cJSON *sizes = spell_value(t, ROLE_OUTPUT_SHAPE, cJSON_CreateArray());
    for (int i = 0; i < t->op.rank; i++) {
        int64_t size = is_global(t) ? 1 : t->op.axes[i].output;
        if (size)
            json_add_integer(sizes, NULL, size);
        else
            json_add(sizes, NULL, cJSON_CreateNull());
    }
    return true;
}

static bool spell_conv(translation *t, const sp_op *op)
{
    bool extends = false;
    sides padding = {0};
    for (int i = 0; i < op->rank; i++) {
        const sp_axis *axis = &op->axes[i];
        if (axis->output ||
            (axis->output_padding >= axis->stride && axis->output_padding >= axis->dilation))
            return false;
        extends |= axis->output_padding > 0;
        padding.axes[i][0] =
            op->pad_mode == SP_PAD_SAME ? t->source->geometry.axes[i].after : axis->before;
    }
    if (extends)
        SPELL_SIZES(t, ROLE_OUTPUT_PADDING, op, output_padding);
    if (op->groups > 1)
        spell_integer(t, ROLE_GROUPS, op->groups);
    if (has_usual_fill(op))
        return true;
    if (call_is_quantized(t->source) || !fill_word(op->fill) || !is_narrow(t, &padding))
        return false;
    return spell_keyword(t, ROLE_BORDER, (int)op->fill);
}

/* The quantized modules take their padding only as numbers. */
static bool takes_same(const translation *t, const sp_op *op)
{
    return op->kind == SP_CONV && !is_strided(op) && !call_is_quantized(t->source);
}

static bool spell(translation *t, const sp_op *op)
{
    if (op->kind == SP_LP_POOL)
        return pytorch_spell_lp_pool(t, op);
    bool pools = is_pool(t);
    if (pools)
        SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, op, stride);
    if (op->pad_mode == SP_PAD_EXPLICIT)
        SPELL_SIZES(t, ROLE_PADDING, op, before);
    else if (op->pad_mode == SP_PAD_SAME && takes_same(t, op))
        spell_keyword(t, ROLE_PADDING, SP_PAD_SAME);
    else if (op->pad_mode != SP_PAD_VALID)
        return false;
    for (int i = 0; i < op->rank; i++)
        if (op->axes[i].before != op->axes[i].after)
            return false;
    if (is_dilated(op))
        SPELL_SIZES(t, ROLE_DILATION, op, dilation);
    return (pools ? spell_pool : spell_conv)(t, op);
}

static bool spell_whole(translation *t)
{
    return t->op.kind == SP_MAX_UNPOOL ? pytorch_spell_unpool(t) : pytorch_spell_adaptive_pool(t);
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    const char *how;
    if (fill == SP_FILL_CONSTANT)
        how = value.u ? text_format(t->arena, ", value=%s", script_number(t, value)) : "";
    else if (fill_word(fill) && is_narrow(t, s))
        how = text_format(t->arena, ", \"%s\"", fill_word(fill));
    else
        return script_gather(t, x, s, fill, "np.take");
    script_line(t, "%s = F.pad(%s, [%s]%s)", name, x, script_sides_reversed(t, s), how);
    return name;
}

static const char *apply(translation *t, const char *name, const char *x, bool with_bias)
{
    const char *arguments = script_arguments(t, "[]");
    if (t->op.kind != SP_CONV || has_usual_fill(&t->op)) {
        script_line(t, "%s = F.%s(%s%s%s, %s)", name, t->name, x, script_filter_argument(t),
                    with_bias ? ", b" : "", arguments);
        return name;
    }
    /* Only the modules have padding_mode. */
    script_line(t, "layer = torch.nn.Conv%dd(x.shape[1], len(w), w.shape[2:], bias=%s, %s)",
                t->op.rank, with_bias ? "True" : "False", arguments);
    script_line(t, "%s = torch.func.functional_call(layer, {\"weight\": w%s}, %s)", name,
                with_bias ? ", \"bias\": b" : "", x);
    return name;
}

const framework pytorch_framework = {
    .dialect = &pytorch_dialect,
    .quantizes_to_uint8 = true,
    .imports = "import torch\nimport torch.nn.functional as F\n",
    .takes_bias = true,
    .adapt = adapt,
    .spell = spell,
    .spell_whole = spell_whole,
    .to_tensor = "torch.tensor",
    .ones_like = "torch.ones_like",
    .activations = {[ACTIVATION_RELU] = "F.relu",
                    [ACTIVATION_RELU6] = "F.relu6",
                    [ACTIVATION_HARD_TANH] = "F.hardtanh"},
    .pad = pad,
    .apply = apply,
};
