#include "api/frameworks/size_rule.h"

#include "api/calls/padding.h"

bool has_empty_window(const call *c, int axis, int64_t size, const sp_extent *e)
{
    const sp_axis *a = &c->op.axes[axis];
    if (!(c->info->family & POOLS) || c->op.fill != SP_FILL_IGNORED)
        return false;
    /* Only taps further apart than the input is long can step over it. Where a window's taps fall
     * repeats after `dilation` windows. */
    int64_t windows = a->dilation > size ? smaller(e->output, a->dilation) : 0;
    for (int64_t j = 0; j < windows && job_tick(c->job, 1); j++)
        if (((j * a->stride - e->before) % a->dilation + a->dilation) % a->dilation >= size)
            return true;
    return e->before >= e->effective_kernel || (e->output - 1) * a->stride - e->before >= size;
}

bool holds_at_size(const translation *t, int axis, int64_t size)
{
    const sp_op *source = &t->source->op;
    const int64_t *filled = t->filled.axes[axis], *ignored = t->ignored.axes[axis];
    const int64_t *cropped = t->cropped.axes[axis];
    int64_t added = filled[0] + ignored[0];
    sp_extent theirs, ours;
    if (!padding_resolve_axis(*source, axis, size, &theirs))
        return false;
    if (!padding_resolve_axis(t->op, axis, added + size + filled[1] + ignored[1], &ours))
        return false;
    bool starts_alike = added + ours.before + cropped[0] == theirs.before;
    int64_t output = ours.output + t->extended.axes[axis][1] - cropped[0] - cropped[1];
    if (!starts_alike || output != theirs.output)
        return false;
    if (source->fill == SP_FILL_IGNORED)
        return !has_empty_window(t->source, axis, size, &theirs);
    /* As far past the input as windows reach, the same cells must be filled. */
    int64_t reach = (theirs.output - 1) * source->axes[axis].stride + theirs.effective_kernel -
                    theirs.before - size;
    return smaller(theirs.after, reach) == smaller(filled[1] + ours.after, reach);
}

static bool leaves_a_remainder(const size_rule *rule, int64_t size)
{
    for (int i = 0; i < rule->count; i++)
        if (size % rule->modulus == rule->remainders[i])
            return true;
    return false;
}

/* Beyond the window's span, the geometry repeats with the stride. */
size_rule translation_sizes(const translation *t, int axis)
{
    const sp_op *op = &t->source->op;
    const sp_axis *a = &op->axes[axis];
    const sp_extent *e = &t->source->geometry.axes[axis];
    const size_rule this_size = {.least = a->input, .most = a->input, .modulus = 1, .count = 1};
    if (t->is_whole && op->kind != SP_MAX_UNPOOL)
        return (size_rule){.least = 1, .modulus = 1, .count = 1};
    if (t->is_whole)
        return this_size;
    int64_t safe = larger(e->effective_kernel, larger(e->before, e->after) + 1);
    if (op->kind == SP_CONV_TRANSPOSE)
        safe = larger(e->before + e->after, 0) / a->stride + 2;
    size_rule rule = {.least = smaller(a->input, safe), .modulus = a->stride};
    bool may_miss_input = t->source->info->family & POOLS && a->input < a->dilation;
    if (a->output || t->fixed_size || may_miss_input || a->stride > MOST_REMAINDERS)
        return this_size;
    for (int64_t remainder = 0; remainder < a->stride; remainder++)
        if (holds_at_size(t, axis, (a->input / a->stride + 1) * a->stride + remainder))
            rule.remainders[rule.count++] = remainder;
    if (!leaves_a_remainder(&rule, a->input)) /* larger sizes overflow */
        return this_size;
    while (!leaves_a_remainder(&rule, rule.least))
        rule.least++;
    if (rule.count == rule.modulus)
        rule.modulus = rule.count = 1;
    return rule;
}
