#include "api/diagnosis/hypothesis.h"

#include <assert.h>

bool hypothesis_has(const hypothesis *h, const cause *which)
{
    for (int i = 0; i < h->cause_count; i++)
        if (h->causes[i] == which)
            return true;
    return false;
}

void hypothesis_add(hypothesis *h, const cause *which)
{
    if (hypothesis_has(h, which))
        return;
    assert(h->cause_count < MOST_CAUSES);
    h->causes[h->cause_count++] = which;
}

void op_set_pads(sp_op *op, int axis, pads p)
{
    sp_axis *a = &op->axes[axis];
    bool extends = op->kind == SP_CONV_TRANSPOSE && p.after < 0;
    a->before = p.before;
    a->after = extends ? 0 : p.after;
    a->output_padding = extends ? -p.after : 0;
    a->output = 0;
}

/* What stands for the real number 0. */
static sp_scalar zero_of(const sp_op *op)
{
    return op->quantization.rounding ? (sp_scalar){.i = op->quantization.input_zero_point}
                                     : (sp_scalar){.f = 0};
}

bool op_fill_adds_nothing(const sp_op *op)
{
    if (op->fill != SP_FILL_CONSTANT)
        return op->fill == SP_FILL_IGNORED;
    return exact_of(op->dtype, op->fill_value) == exact_of(op->dtype, zero_of(op));
}

static void set_quantization(sp_op *op, const hypothesis *h)
{
    sp_quantization *q = &op->quantization;
    if (h->rounding)
        q->rounding = h->rounding->rule;
    if (h->clip.given) {
        q->clamps = false;
        q->low = q->high = 0;
    }
    if (h->zero_point.pads_with == PADS_WITH_ZERO)
        op->fill_value.i = 0;
    if (h->zero_point.pads_with == PADS_WITH_OFFSET)
        op->fill_value = sp_narrow(op->dtype, (sp_scalar){.i = -q->input_zero_point});
    if (h->saturation.skips_padding && op_fill_adds_nothing(op))
        op->fill = SP_FILL_IGNORED;
}

/* The op counts the padded cells unless it ignores them, so the choice is made through its fill. */
static void set_divisor(sp_op *op, const hypothesis *h)
{
    if (h->divisor.value)
        op->divisor = h->divisor.value;
    if (h->divisor.cells == COUNT_AS_CALLED)
        return;
    op->divisor = 0;
    if (h->divisor.cells == COUNT_ALL_CELLS && op->fill == SP_FILL_IGNORED) {
        op->fill = SP_FILL_CONSTANT;
        op->fill_value = zero_of(op);
    } else if (h->divisor.cells == COUNT_REAL_CELLS) {
        op->fill = SP_FILL_IGNORED;
    }
}

/* Turns an adaptive pool into an ordinary one with as many windows. */
static void fix_windows(sp_op *op, const sp_geometry *geometry, window_rule rule)
{
    op->kind = op->kind == SP_ADAPTIVE_MAX_POOL ? SP_MAX_POOL : SP_AVG_POOL;
    op->pad_mode = SP_PAD_EXPLICIT;
    for (int i = 0; i < op->rank; i++) {
        sp_axis *a = &op->axes[i];
        int64_t output = geometry->axes[i].output;
        int64_t down = a->input / output, up = down + (a->input % output != 0);
        a->stride = rule == WINDOWS_ROUNDED_UP ? up : down;
        int64_t last_start = (output - 1) * a->stride;
        if (rule == WINDOWS_COVERING)
            a->kernel = a->input - last_start;
        else
            a->kernel = rule == WINDOWS_ROUNDED_DOWN ? down : up;
        a->after = last_start + a->kernel - a->input;
        a->output = 0;
    }
}

sp_op hypothesis_op(const call *c, const hypothesis *h)
{
    sp_op op = c->op;
    if (op.kind != SP_MAX_UNPOOL)
        op.index_order = SP_INDEX_NONE;
    op.ceil_mode ^= h->other_ceil_mode;
    op.footprint |= h->mask == MASK_FROM_FILTER;
    if (h->mask == MASK_IGNORED || h->mask == MASK_AS_WEIGHTS)
        op.mask = NULL;
    if (h->norm.p != 0)
        op.norm.p = h->norm.p;
    op.norm.keeps_signs ^= h->norm.other_signs;
    op.norm.rescales ^= h->norm.other_rescaling;
    if (h->layout.read)
        op.layout = other_layout(op.layout);
    if (h->padding.given)
        op.pad_mode = SP_PAD_EXPLICIT;
    for (int i = 0; i < op.rank; i++) {
        if (h->stride[i])
            op.axes[i].stride = h->stride[i];
        if (h->dilation[i])
            op.axes[i].dilation = h->dilation[i];
        if (h->padding.given)
            op_set_pads(&op, i, h->padding.axes[i]);
    }
    if (h->swapped.sizes) {
        op.axes[op.rank - 2].input = c->op.axes[op.rank - 1].input;
        op.axes[op.rank - 1].input = c->op.axes[op.rank - 2].input;
    }
    if (h->fill.given) {
        op.fill = h->fill.kind;
        op.fill_value = h->fill.value;
    }
    set_divisor(&op, h);
    if (call_is_quantized(c))
        set_quantization(&op, h);
    if (h->windows > WINDOWS_END_AT_FLOOR)
        fix_windows(&op, &c->geometry, h->windows);
    return op;
}

bool hypothesis_sizes(const call *c, const candidate *theirs, const hypothesis *h,
                      int64_t sizes[SP_MAX_RANK])
{
    sp_layout shaped = h->layout.shaped ? other_layout(c->op.layout) : c->op.layout;
    int rank = c->op.rank;
    memcpy(sizes, theirs->sizes[shaped], sizeof theirs->sizes[shaped]);
    if (h->swapped.shape) {
        sizes[rank - 2] = theirs->sizes[shaped][rank - 1];
        sizes[rank - 1] = theirs->sizes[shaped][rank - 2];
    }
    return theirs->readable[shaped];
}

int64_t channel_mapped(channel_map map, int64_t channel, int64_t channels, int64_t groups)
{
    int64_t per_group = channels / groups;
    switch (map) {
    case CHANNEL_SAME:
        break;
    case CHANNEL_REVERSED:
        return channels - 1 - channel;
    case CHANNEL_INTERLEAVED:
        return channel % per_group * groups + channel / per_group;
    case CHANNEL_DEINTERLEAVED:
        return channel % groups * per_group + channel / groups;
    case CHANNEL_IN_GROUP:
        return channel % per_group;
    case CHANNEL_FIRST:
        return 0;
    case CHANNEL_NEXT:
        return (channel + 1) % channels;
    case CHANNEL_PREVIOUS:
        return (channel + channels - 1) % channels;
    }
    return channel;
}
