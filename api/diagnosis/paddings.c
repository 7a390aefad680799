#include "api/diagnosis/paddings.h"

#include "api/calls/padding.h"

enum { WORK_PER_PADS = 50000 };

typedef struct axis_search {
    sp_op op;
    int axis;
    pads own;
    int64_t span, outputs;
    pads *found;
    int count;
} axis_search;

/* Adds the pads if they give the right size, and returns whether they do. */
static bool offer(axis_search *s, pads p)
{
    sp_extent extent;
    for (int i = 0; i < s->count; i++)
        if (s->found[i].before == p.before && s->found[i].after == p.after)
            return true;
    /* Cropping would explain any output that is too small, so it is tried only if the call crops.
     */
    bool may_crop = s->op.kind == SP_CONV_TRANSPOSE || s->own.before < 0 || s->own.after < 0;
    if (!may_crop && (p.before < 0 || p.after < 0))
        return false;
    op_set_pads(&s->op, s->axis, p);
    bool fits = padding_resolve_axis(s->op, s->axis, s->op.axes[s->axis].input, &extent) &&
                extent.output == s->outputs;
    if (fits && s->count < MOST_PADS_PER_AXIS)
        s->found[s->count++] = p;
    return fits;
}

/* Any `after` that gives the right size gives the same values, unless ceil mode lets a window
 * reach past padding that counts. */
static void offer_before(axis_search *s, int64_t before)
{
    const sp_axis *a = &s->op.axes[s->axis];
    bool transposed = s->op.kind == SP_CONV_TRANSPOSE,
         each = s->op.ceil_mode && s->op.fill != SP_FILL_IGNORED;
    int64_t needed = ((transposed ? a->input : s->outputs) - 1) * a->stride + s->span - before -
                     (transposed ? s->outputs : a->input);
    const int64_t afters[] = {s->own.before + s->own.after - before,
                              before,
                              s->own.after,
                              needed,
                              0,
                              before + 1,
                              before - 1};
    for (int i = 0; i < COUNT_OF(afters); i++)
        if (offer(s, (pads){before, afters[i]}) && !each)
            return;
}

/* The usual conventions, then every small number. */
static void search_axis(axis_search *s)
{
    static const int64_t most_counted[SP_MAX_RANK] = {64, 16, 5};
    const sp_axis *a = &s->op.axes[s->axis];
    pads own = s->own;
    sp_extent same;
    s->op.pad_mode = SP_PAD_SAME;
    s->op.axes[s->axis].output = 0;
    if (!padding_resolve_axis(s->op, s->axis, a->input, &same))
        return;
    s->op.pad_mode = SP_PAD_EXPLICIT;
    s->span = same.effective_kernel;
    const int64_t befores[] = {
        own.before,
        own.after,
        0,
        same.before,
        same.after,
        s->span / 2,
        (s->span - 1) / 2,
        a->kernel / 2,
        s->span - 1,
        own.before + own.after,
        own.before + 1,
        own.before - 1,
    };
    for (int i = 0; i < COUNT_OF(befores); i++)
        offer_before(s, befores[i]);
    int64_t most = s->span + 1 + own.before + own.after;
    for (int64_t before = 1; before <= most && before <= most_counted[s->op.rank - 1]; before++)
        offer_before(s, before);
}

void paddings_list(inquiry *q, const hypothesis *h, paddings *out)
{
    const call *c = q->call;
    int64_t sizes[SP_MAX_RANK];
    out->total = hypothesis_sizes(c, &q->theirs, h, sizes);
    for (int i = 0; i < c->op.rank && out->total > 0; i++) {
        axis_search s = {.op = hypothesis_op(c, h),
                         .axis = i,
                         .own = {c->geometry.axes[i].before, c->geometry.axes[i].after},
                         .outputs = sizes[i],
                         .found = out->axes[i]};
        search_axis(&s);
        out->counts[i] = s.count;
        out->total *= inquiry_charge_work(q, (double)(s.count + 1) * WORK_PER_PADS) ? s.count : 0;
    }
}

bool paddings_apply(const call *c, const paddings *all, int number, hypothesis *h)
{
    bool same_totals = true;
    h->padding.given = true;
    for (int i = 0; i < c->op.rank; number /= all->counts[i++]) {
        const sp_extent *own = &c->geometry.axes[i];
        pads p = all->axes[i][number % all->counts[i]];
        h->padding.axes[i] = p;
        same_totals &= p.before + p.after == own->before + own->after;
    }
    return same_totals;
}
