/* Tries each change alone, and then in pairs. Padding comes last in a pair, since the candidate's
 * shape leaves few ways to pad once the rest is chosen. */
#include "../padding.h"
#include "trial.h"

enum { MOST_PAIRS = 96, WORK_PER_PAIR = 50000 };

typedef struct pair {
    int64_t before, after;
} pair;

typedef struct pairs {
    pair list[MOST_PAIRS];
    int count;
} pairs;

/* The op's mode must be explicit. */
static void set_pads(sp_op *op, int index, pair pads)
{
    sp_axis *axis = &op->axes[index];
    bool extends = op->kind == SP_CONV_TRANSPOSE && pads.after < 0;
    axis->before = pads.before;
    axis->after = extends ? 0 : pads.after;
    axis->output_padding = extends ? -pads.after : 0;
    axis->output = 0;
}

/* ---- Ways to pad one axis ---- */

typedef struct axis_search {
    sp_op op;
    int axis;
    pair own;
    int64_t span, outputs;
    pairs *found;
} axis_search;

static bool offer(axis_search *s, pair pads)
{
    sp_extent extent;
    for (int i = 0; i < s->found->count; i++)
        if (s->found->list[i].before == pads.before && s->found->list[i].after == pads.after)
            return true;
    set_pads(&s->op, s->axis, pads);
    bool fits = padding_resolve_axis(s->op, s->axis, s->op.axes[s->axis].input, &extent) &&
                extent.output == s->outputs;
    if (fits && s->found->count < MOST_PAIRS)
        s->found->list[s->found->count++] = pads;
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
    for (int i = 0; i < COUNT_OF(afters) && before >= 0; i++)
        if (offer(s, (pair){before, afters[i]}) && !each)
            return;
}

/* The usual conventions, then every small number. */
static void list_pads(const trial *t, const hypothesis *h, int axis, pairs *found)
{
    static const int64_t most_counted[SP_MAX_RANK] = {64, 16, 5};
    const sp_extent *own = &t->call->geometry.axes[axis];
    const sp_axis *a = &h->op.axes[axis];
    sp_extent usual = *own;
    axis_search s = {h->op, axis, {own->before, own->after}, 0, t->theirs->sizes[h->shaped][axis],
                     found};
    s.op.pad_mode = SP_PAD_SAME;
    s.op.axes[axis].output = 0;
    found->count = 0;
    if (!padding_resolve_axis(s.op, axis, a->input, &usual))
        return;
    s.op.pad_mode = SP_PAD_EXPLICIT;
    s.span = usual.effective_kernel;
    const int64_t befores[] = {own->before,
                               own->after,
                               0,
                               usual.before,
                               usual.after,
                               s.span / 2,
                               (s.span - 1) / 2,
                               a->kernel / 2,
                               s.span - 1,
                               own->before + own->after,
                               own->before + 1,
                               own->before - 1};
    for (int i = 0; i < COUNT_OF(befores); i++)
        offer_before(&s, befores[i]);
    int64_t most = s.span + 1 + own->before + own->after;
    for (int64_t before = 1; before <= most && before <= most_counted[h->op.rank - 1]; before++)
        offer_before(&s, before);
}

/* ---- The search ---- */

/* Leaves the padding that passed in `h`. */
static bool passes_with_padding(trial *t, hypothesis *h, bool splits_only)
{
    pairs options[SP_MAX_RANK];
    int rank = h->op.rank, total = 1;
    if (!t->theirs->readable[h->shaped])
        return false;
    for (int i = 0; i < rank && total > 0; i++) {
        list_pads(t, h, i, &options[i]);
        total *=
            trial_afford(t, (double)(options[i].count + 1) * WORK_PER_PAIR) ? options[i].count : 0;
    }
    for (int number = 0; number < total && !t->failed; number++) {
        hypothesis padded = *h;
        bool same_totals = true;
        padded.op.pad_mode = SP_PAD_EXPLICIT;
        for (int i = 0, rest = number; i < rank; rest /= options[i++].count) {
            const sp_extent *own = &t->call->geometry.axes[i];
            pair pads = options[i].list[rest % options[i].count];
            set_pads(&padded.op, i, pads);
            same_totals &= pads.before + pads.after == own->before + own->after;
        }
        padded.causes |= 1U << (same_totals ? CAUSE_PAD_SPLIT : CAUSE_PAD_AMOUNT);
        if ((same_totals || !splits_only) && trial_passes(t, &padded)) {
            *h = padded;
            return true;
        }
    }
    return false;
}

/* Someone with the wrong stride or dilation may work the padding out from it, or not. */
static bool passes(trial *t, hypothesis *h)
{
    if (trial_passes(t, h))
        return true;
    if (!(h->causes & (1U << CAUSE_STRIDE | 1U << CAUSE_DILATION | 1U << CAUSE_CEIL_MODE)))
        return false;
    h->op.pad_mode = SP_PAD_EXPLICIT;
    for (int i = 0; i < h->op.rank; i++)
        set_pads(&h->op, i,
                 (pair){t->call->geometry.axes[i].before, t->call->geometry.axes[i].after});
    return trial_passes(t, h);
}

static bool find_single(trial *t, const changes *all, hypothesis *h)
{
    *h = hypothesis_none(t->call);
    if (passes_with_padding(t, h, true))
        return true;
    for (int i = 0; i < all->count; i++) {
        *h = all->list[i];
        if (passes(t, h))
            return true;
    }
    *h = hypothesis_none(t->call);
    return passes_with_padding(t, h, false);
}

static bool find_pair(trial *t, const changes *all, hypothesis *h)
{
    for (int i = 0; i < all->count && !t->failed; i++) {
        for (int j = i + 1; j < all->count; j++) {
            *h = changes_combine(t->call, all->list[i], &all->list[j]);
            if (all->list[i].causes != all->list[j].causes && passes(t, h))
                return true;
        }
        *h = all->list[i];
        if (passes_with_padding(t, h, false))
            return true;
    }
    return false;
}

bool search_causes(const call *c, const candidate *theirs, const comparison *found, hypothesis *out)
{
    trial t = trial_begin(c, theirs, found);
    changes all = {0};
    if (theirs->values.count > 0 && !changes_list(c, theirs, found, &all))
        return false;
    if (theirs->values.count == 0 || (!find_single(&t, &all, out) && !find_pair(&t, &all, out)))
        *out = hypothesis_none(c);
    return !t.failed;
}
