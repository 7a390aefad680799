#include "api/diagnosis/computation.h"

#include "api/calls/filter_order.h"

#include <math.h>

enum { WORK_PER_RESOLVE = 10000 };

/* The filter's axis for the first spatial axis. */
static int first_tap_axis(const call *c)
{
    return c->op.filter_layout == SP_TAPS_LAST ? c->filter.rank - c->op.rank : 0;
}

static void find_weight_steps(computation *k)
{
    const call *c = k->inquiry->call;
    int64_t step = 1;
    for (int i = c->filter.rank - 1; i >= 0; i--) {
        int64_t axis = k->h->filter_order.given ? k->h->filter_order.axes[i] : i;
        k->weight_steps[axis] = step;
        step *= c->filter.shape[axis];
    }
    k->first_weight = 0;
    for (int i = 0; i < c->op.rank; i++) {
        int axis = first_tap_axis(c) + i;
        if (k->h->flipped >> i & 1) {
            k->first_weight += (c->filter.shape[axis] - 1) * k->weight_steps[axis];
            k->weight_steps[axis] = -k->weight_steps[axis];
        }
    }
}

exact computation_filter_zero(const computation *k, int64_t channel)
{
    return offset_used(k->h->zero_point.filter, sp_scaling_of(&k->op, channel).filter_zero_point);
}

static void find_zeros(computation *k)
{
    k->input_zero = k->filter_zero = 0;
    if (!computation_is_quantized(k) || !k->inquiry->sums)
        return;
    k->input_zero = offset_used(k->h->zero_point.input, k->op.quantization.input_zero_point);
    if (!k->inquiry->filter_zeros_vary)
        k->filter_zero = computation_filter_zero(k, 0);
}

static void describe_operands(computation *k)
{
    const inquiry *q = k->inquiry;
    const hypothesis *h = k->h;
    rounding own = q->factors;
    k->input_rounding = h->precision.input ? h->precision.rounding : own;
    k->filter_rounding = h->precision.filter ? h->precision.rounding : own;
    k->bias_rounding = own.format == &format_tf32 ? (rounding){0} : own;
    if (h->precision.bias)
        k->bias_rounding = h->precision.rounding;
    if (own.format)
        k->op.fill_value.f = (double)rounding_apply(own, k->op.fill_value.f);
    k->moves_input = h->swapped.input || h->channels.input || h->dropped.inputs ||
                     h->accumulator.last_channel_only;
    k->moves_weights = h->flipped || h->filter_order.given || h->channels.filter ||
                       (h->bounds.fault == BOUND_SKIPS_TAP && q->call->info->family & CONV_LAYERS);
    if (k->moves_weights)
        find_weight_steps(k);
}

static double power_of(const norm_rule *n, double value)
{
    return pow(n->keeps_signs ? value : fabs(value), n->p);
}

static void average_powers(computation *k)
{
    sp_op *op = &k->op;
    const hypothesis *h = k->h;
    k->norm = (norm_rule){.p = op->norm.p,
                          .keeps_signs = op->norm.keeps_signs,
                          .factor = op->norm.rescales && !h->norm.is_mean ? k->taps : 1,
                          .exponent = h->norm.skips_root ? 1 : 1 / op->norm.p};
    op->kind = SP_AVG_POOL;
    op->divisor = op->norm.rescales || h->norm.is_mean ? 0 : 1;
    op->norm = (sp_norm){0};
    op->fill_value.f = power_of(&k->norm, op->fill_value.f);
}

static bool resolve(inquiry *q, const hypothesis *h, computation *k)
{
    k->inquiry = q;
    k->h = h;
    k->op = hypothesis_op(q->call, h);
    /* An unpooling's indices are valid only for the call's own sizes and layout. */
    if (k->op.kind == SP_MAX_UNPOOL && (h->layout.read || h->swapped.sizes))
        return false;
    if (k->op.mask)
        k->op.mask = inquiry_mask(q, h->flipped);
    return sp_resolve(&k->op, &k->geometry, NULL);
}

static void describe(computation *k)
{
    const call *c = k->inquiry->call;
    const hypothesis *h = k->h;
    const sp_op *op = &k->op;
    int64_t inputs[SP_MAX_RANK] = {0}, outputs[SP_MAX_RANK] = {0}, theirs[SP_MAX_RANK];
    for (int i = 0; i < op->rank; i++) {
        inputs[i] = op->axes[i].input;
        outputs[i] = k->geometry.axes[i].output;
    }
    bool readable = hypothesis_sizes(c, &k->inquiry->theirs, h, theirs);
    sp_layout written = h->layout.written ? other_layout(c->op.layout) : c->op.layout;
    int64_t channels = last_stage(c)->geometry.out_channels;
    k->windows = grid_make(op, op->layout, k->geometry.out_channels, outputs, false);
    k->input = grid_make(op, op->layout, op->channels, inputs, false);
    k->stored = grid_make(op, op->layout, op->channels, inputs, h->swapped.input);
    k->output = grid_make(op, op->layout, channels, outputs, false);
    k->written = grid_make(op, written, channels, readable ? theirs : outputs, h->swapped.output);
    k->taps = call_taps(c) * (c->pointwise ? (double)k->geometry.out_channels : 1);
    k->activation = h->clip.given ? NULL : c->activation;
    describe_operands(k);
    find_zeros(k);
    k->norm = (norm_rule){0};
    if (op->kind == SP_LP_POOL)
        average_powers(k);
}

bool computation_begin(inquiry *q, const hypothesis *h, computation *k)
{
    if (!resolve(q, h, k))
        return false;
    describe(k);
    return true;
}

bool computation_fit(inquiry *q, const hypothesis *h, computation *k)
{
    int64_t sizes[SP_MAX_RANK];
    if (!inquiry_charge_work(q, WORK_PER_RESOLVE) ||
        !hypothesis_sizes(q->call, &q->theirs, h, sizes) || !resolve(q, h, k))
        return false;
    for (int i = 0; i < k->op.rank; i++) {
        int64_t windows = k->geometry.axes[i].output;
        if (h->padding.stops_early ? windows < sizes[i] : windows != sizes[i])
            return false;
    }
    int64_t most_elements = q->call->job->limits->max_tensor / (int64_t)sp_dtype_size(k->op.dtype);
    if (k->geometry.padded_count > most_elements)
        return false;
    describe(k);
    return true;
}

/* ---- Operands ---- */

/* Returns -1 for a cell that is left out. */
static int64_t move_input(const computation *k, int64_t offset)
{
    const hypothesis *h = k->h;
    cell c = grid_locate(&k->input, offset);
    int64_t *channel = &c.at[AXIS_CHANNEL], per_group = k->op.channels / k->geometry.groups;
    if (h->dropped.inputs && *channel % per_group >= h->dropped.inputs)
        return -1;
    if (h->accumulator.last_channel_only && *channel % per_group != per_group - 1)
        return -1;
    *channel = channel_mapped(h->channels.input, *channel, k->op.channels, k->geometry.groups);
    return grid_offset(&k->stored, &c);
}

exact computation_input(const computation *k, int64_t offset)
{
    if (k->moves_input)
        offset = move_input(k, offset);
    if (offset < 0)
        return 0;
    exact value = exact_at(&k->inquiry->call->input, offset) - k->input_zero;
    if (k->input_rounding.format)
        value = rounding_apply(k->input_rounding, value);
    return k->norm.p != 0 ? power_of(&k->norm, (double)value) : value;
}

/* Returns -1 for a weight that is left out. */
static int64_t move_weight(const computation *k, int64_t offset)
{
    const call *c = k->inquiry->call;
    const hypothesis *h = k->h;
    if (h->channels.filter) {
        int64_t channels = k->geometry.out_channels;
        int64_t step = k->op.filter_layout == SP_TAPS_LAST ? c->filter.count / channels : 1;
        int64_t own = offset / step % channels;
        offset +=
            (channel_mapped(h->channels.filter, own, channels, k->geometry.groups) - own) * step;
    }
    int64_t index[TENSOR_MAX_RANK], moved = k->first_weight;
    tensor_locate(&c->filter, offset, index);
    bool skips_taps = h->bounds.fault == BOUND_SKIPS_TAP && c->info->family & CONV_LAYERS;
    for (int i = 0; skips_taps && i < k->op.rank; i++)
        if (h->bounds.axes >> i & 1 && index[first_tap_axis(c) + i] == k->op.axes[i].kernel - 1)
            return -1;
    for (int i = 0; i < c->filter.rank; i++)
        moved += index[i] * k->weight_steps[i];
    return moved;
}

/* Whether the footprint has the tap that this weight is for. */
static bool is_in_footprint(const computation *k, int64_t weight)
{
    const call *c = k->inquiry->call;
    int64_t taps = (int64_t)k->taps;
    int64_t tap =
        c->op.filter_layout == SP_TAPS_LAST ? weight % taps : weight / (c->filter.count / taps);
    return c->op.mask[tap] != 0;
}

exact computation_weight(const computation *k, int64_t offset)
{
    if (k->moves_weights)
        offset = move_weight(k, offset);
    if (offset < 0)
        return 0;
    const call *c = k->inquiry->call;
    const tensor *filter = k->h->filter_order.given ? filter_as_sent(c) : &c->filter;
    exact value = exact_at(filter, offset) - k->filter_zero;
    if (k->h->mask == MASK_FROM_FILTER) /* The op's footprint is the taps whose weight is 0. */
        return value == 0;
    if (k->h->mask == MASK_AS_WEIGHTS)
        return is_in_footprint(k, offset);
    return k->filter_rounding.format ? rounding_apply(k->filter_rounding, value) : value;
}

exact computation_pointwise(const computation *k, int64_t middle, int64_t channel)
{
    const call *second = k->inquiry->call->pointwise;
    const hypothesis *h = k->h;
    int64_t middles = k->geometry.out_channels;
    middle = channel_mapped(h->channels.middle, middle, middles, k->geometry.groups);
    if (h->dropped.inputs && middle >= h->dropped.inputs)
        return 0;
    if (h->accumulator.last_channel_only && middle != middles - 1)
        return 0;
    int64_t offset = h->filter_order.pointwise ? channel * middles + middle
                                               : middle * second->geometry.out_channels + channel;
    return rounding_apply(k->filter_rounding, exact_at(&second->filter, offset));
}

exact computation_exact_bias(const computation *k, int64_t channel)
{
    const call *last = last_stage(k->inquiry->call);
    const tensor *bias = &last->bias;
    const hypothesis *h = k->h;
    if (!bias->data || h->bias.extra == -1)
        return 0;
    if (h->channels.bias || h->bias.source) {
        channel = channel_mapped(h->channels.bias, channel, bias->count, last->geometry.groups);
        channel = channel_mapped(h->bias.source, channel, bias->count, last->geometry.groups);
    }
    return rounding_apply(k->bias_rounding, exact_at(bias, channel)) * (1 + h->bias.extra);
}

sp_cells computation_span(const computation *k, int axis, int64_t position)
{
    const sp_axis *a = &k->op.axes[axis];
    const sp_extent *e = &k->geometry.axes[axis];
    if (!computation_is_adaptive(k))
        return (sp_cells){position * a->stride - e->before, e->effective_kernel};
    sp_cells span = sp_adaptive_window(a->input, e->output, position);
    if (k->h->windows == WINDOWS_END_AT_FLOOR && position + 1 < e->output)
        span.count = sp_adaptive_window(a->input, e->output, position + 1).first - span.first;
    return span;
}

bool computation_nears_edge(const computation *k, int axis, int64_t position, int64_t margin)
{
    const sp_axis *a = &k->op.axes[axis];
    const sp_extent *e = &k->geometry.axes[axis];
    if (k->op.kind == SP_MAX_UNPOOL)
        return false;
    if (k->op.kind == SP_CONV_TRANSPOSE) {
        int64_t last = position + e->before, size = (a->input - 1) * a->stride + 1;
        return last - (e->effective_kernel - 1) < margin || last >= size - margin;
    }
    sp_cells span = computation_span(k, axis, position);
    return span.first < margin || span.first + span.count > a->input - margin;
}
