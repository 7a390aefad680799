/* The search goes in rounds: no cause, one, then two. It finishes the round in which it finds an
 * explanation, to learn whether the data allows others. A lower precision is free, but within a
 * round an explanation that needs none is preferred. */
#include "api/diagnosis/search.h"

#include "api/diagnosis/paddings.h"
#include "api/diagnosis/trial.h"

/* The search may do this much work, and as much as so many comparisons of the whole output. */
#define SEARCH_WORK 4e10
enum { SEARCH_COMPARISONS = 16 };

typedef struct search {
    inquiry *inquiry;
    trial trial;
    variants variants;
    int precisions; /* the variants from here on are those of that cause */
    const hypothesis *evident;
    int round, most_explanations;
    bool is_scant, is_blank;
    explanations plain, rounded; /* without a lower precision, and with one */
} search;

static bool is_over(const search *s)
{
    return inquiry_is_over(s->inquiry) || s->plain.count == s->most_explanations;
}

static bool is_wanted(const search *s, const explanations *known, const hypothesis *h)
{
    for (int i = 0; i < known->count; i++)
        if (!causes_differ(&known->list[i], h))
            return false;
    return known->count < s->most_explanations;
}

/* Runs the trial unless its outcome could add nothing to `known`. */
static outcome attempt(search *s, const hypothesis *h, explanations *known)
{
    if (!is_wanted(s, known, h))
        return TRIAL_PASSES;
    outcome result = trial_run(&s->trial, h);
    if (result == TRIAL_PASSES)
        known->list[known->count++] = *h;
    return result;
}

/* Operands that are rounded to whole numbers move a result too far for the trial to call it near.
 */
static bool moves_far(const hypothesis *variant)
{
    return variant->precision.rounding.format == &format_whole &&
           (variant->precision.input || variant->precision.filter);
}

static void try_precisions(search *s, const hypothesis *h, outcome unrounded)
{
    /* Rounding makes too many things equal for scant evidence to show another cause too. */
    if (s->plain.count > 0 || (s->round > 0 && s->is_scant))
        return;
    bool tries_far = s->round == 0 || (s->round == 1 && s->trial.slack > 0 && !s->inquiry->whole);
    if (unrounded != TRIAL_NEARS && !tries_far)
        return;
    for (int i = s->precisions; i < s->variants.count; i++) {
        const hypothesis *variant = &s->variants.list[i];
        if (moves_far(variant) ? !tries_far : unrounded != TRIAL_NEARS && s->round > 0)
            continue;
        hypothesis rounded = *h;
        causes_combine(&rounded, variant);
        attempt(s, &rounded, &s->rounded);
    }
}

/* Some change of the windows or the bias would saturate or empty any output. */
static bool may_explain_blank(const hypothesis *h)
{
    if (hypothesis_has(h, &cause_zero_point))
        return true;
    return !causes_change_windows(h) && !hypothesis_has(h, &cause_bias);
}

static void try_exactly(search *s, const hypothesis *h)
{
    if (s->is_blank && !may_explain_blank(h))
        return;
    outcome result = attempt(s, h, &s->plain);
    if (result == TRIAL_FAILS || result == TRIAL_NEARS)
        try_precisions(s, h, result);
}

/* Pads the end of each axis as far as the call's number of windows reach under `h`. Returns whether
 * that differs from the padding that `h` had. */
static bool keep_output_size(const call *c, hypothesis *h)
{
    sp_op op = hypothesis_op(c, h);
    bool differs = false;
    for (int i = 0; i < op.rank; i++) {
        const sp_axis *a = &op.axes[i];
        double needed = (double)(c->geometry.axes[i].output - 1) * (double)a->stride +
                        (double)(a->kernel - 1) * (double)a->dilation + 1;
        double missing = needed - (double)(a->before + a->input + a->after);
        if (missing > 0x1p53)
            return false;
        if (missing > 0)
            h->padding.axes[i].after += (int64_t)missing;
        differs |= missing > 0 || -missing >= (double)a->stride;
    }
    h->padding.stops_early = true;
    return differs;
}

/* Someone with the wrong stride or dilation may work the padding and the output's size out from it,
 * or only the size, or neither. */
static void try(search *s, hypothesis h)
{
    const call *c = s->inquiry->call;
    try_exactly(s, &h);
    bool may_keep_padding = false;
    for (int i = 0; i < h.cause_count; i++)
        may_keep_padding |= h.causes[i]->may_keep_padding;
    if (!may_keep_padding)
        return;
    h.padding.given = true;
    for (int i = 0; i < c->op.rank; i++)
        h.padding.axes[i] = (pads){c->geometry.axes[i].before, c->geometry.axes[i].after};
    try_exactly(s, &h);
    const candidate *theirs = &s->inquiry->theirs;
    if (c->op.kind == SP_CONV_TRANSPOSE || h.other_ceil_mode ||
        !candidate_has_sizes(c, theirs, theirs->layout))
        return;
    if (keep_output_size(c, &h))
        try_exactly(s, &h);
}

/* Padding comes last in a combination, since the candidate's shape leaves few ways to pad once the
 * rest is chosen. */
static void try_paddings(search *s, const hypothesis *h, bool splits, bool amounts)
{
    if (!(s->inquiry->call->info->family & cause_pad_amount.families))
        return;
    paddings all;
    paddings_list(s->inquiry, h, &all);
    for (int number = 0; number < all.total && !is_over(s); number++) {
        hypothesis padded = *h;
        bool is_split = paddings_apply(s->inquiry->call, &all, number, &padded);
        hypothesis_add(&padded, is_split ? &cause_pad_split : &cause_pad_amount);
        if (is_split ? splits : amounts)
            try_exactly(s, &padded);
    }
}

static hypothesis with_variant(const search *s, hypothesis h, int index)
{
    causes_combine(&h, &s->variants.list[index]);
    return h;
}

static void try_singles(search *s)
{
    try_paddings(s, s->evident, true, false);
    for (int i = 0; i < s->precisions && !is_over(s); i++)
        try(s, with_variant(s, *s->evident, i));
    try_paddings(s, s->evident, false, true);
}

static void try_pairs(search *s)
{
    const hypothesis *list = s->variants.list;
    for (int i = 0; i < s->precisions && !is_over(s); i++) {
        hypothesis first = with_variant(s, *s->evident, i);
        for (int j = i + 1; j < s->precisions && !is_over(s); j++)
            if (list[i].causes[0] != list[j].causes[0])
                try(s, with_variant(s, first, j));
        try_paddings(s, &first, true, true);
    }
}

static bool has_found(const search *s)
{
    return s->plain.count > 0 || s->rounded.count > 0;
}

/* Whether the candidate has so few cells, wrong cells or values that many mistakes would give it.
 */
static bool is_scant(const variants *v)
{
    int64_t cells = v->truth->inquiry->theirs.values.count;
    if (cells < LEAST_CELLS_TO_INFER)
        return true;
    if (!v->found->same_shape)
        return false;
    return v->found->wrong < LEAST_CELLS_TO_INFER || v->at_lowest + v->at_highest >= cells;
}

/* A quantized cell has few bits, and one at an end of the range says still less. */
static bool is_thin(const variants *v)
{
    enum { ENOUGH_CELLS = 24 };
    int64_t cells = v->truth->inquiry->theirs.values.count;
    return call_is_quantized(v->call) && cells - v->at_lowest - v->at_highest < ENOUGH_CELLS;
}

static bool has_one_value_per_channel(const computation *truth)
{
    inquiry *q = truth->inquiry;
    const grid *g = &truth->written;
    cell c = {0};
    for (int64_t i = 0; inquiry_step(q, i, g->count); i++, grid_advance(g, &c)) {
        int64_t first = c.at[AXIS_CHANNEL] * g->step[AXIS_CHANNEL];
        if (exact_at(&q->theirs.values, i) != exact_at(&q->theirs.values, first))
            return false;
    }
    return true;
}

/* Whether a quantized candidate hardly varies, though the true output does. A clamp hides so much
 * that unrelated mistakes all end this way. */
static bool is_blank(const variants *v)
{
    enum { MANY_CELLS = 16 };
    inquiry *q = v->truth->inquiry;
    int64_t cells = q->theirs.values.count;
    bool truth_varies = false;
    if (!call_is_quantized(q->call) || v->found->wrong == 0 || !v->found->same_shape)
        return false;
    for (int64_t i = 0; inquiry_step(q, i, v->truth->output.size[AXIS_CHANNEL]); i++)
        truth_varies |= interval_is_empty(v->found->offsets[i]);
    if (!truth_varies)
        return false;
    bool has_two_values = cells >= MANY_CELLS && v->at_lowest + v->at_highest >= cells;
    return has_two_values || has_one_value_per_channel(v->truth);
}

static void run_rounds(search *s)
{
    try_exactly(s, s->evident);
    if (s->plain.count > 0)
        return;
    /* A lower precision alone is one cause like any other. */
    s->plain = s->rounded;
    s->rounded.count = 0;
    s->round = 1;
    try_singles(s);
    /* Among so many pairs, one would reproduce scant evidence by chance. */
    if (has_found(s) || s->is_scant)
        return;
    s->round = 2;
    try_pairs(s);
}

bool search_causes(const computation *truth, const comparison *found, explanations *out)
{
    inquiry *q = truth->inquiry;
    search s = {.inquiry = q, .evident = truth->h};
    s.most_explanations = call_is_quantized(q->call) ? MOST_EXPLANATIONS : USUAL_EXPLANATIONS;
    *out = (explanations){0};
    if (q->theirs.values.count == 0 || !q->theirs.readable[q->theirs.layout])
        return true;
    double work = q->call->job->work;
    q->work_limit = work + SEARCH_WORK + SEARCH_COMPARISONS * (work - q->work_before);
    if (!causes_list(truth, found, &s.variants))
        return false;
    while (s.precisions < s.variants.count &&
           s.variants.list[s.precisions].causes[0] != &cause_precision)
        s.precisions++;
    s.trial = trial_begin(&s.variants);
    s.is_blank = is_blank(&s.variants);
    s.is_scant = s.is_blank || is_scant(&s.variants);
    run_rounds(&s);
    *out = s.plain.count > 0 ? s.plain : s.rounded;
    out->is_scant = s.is_scant;
    out->is_thin = is_thin(&s.variants);
    out->is_blank = s.is_blank;
    out->cut_short = inquiry_is_over(q);
    return !q->failed;
}
