#include "api/diagnosis/trial.h"

#include "api/diagnosis/strip.h"

#include <math.h>

trial trial_begin(const variants *v)
{
    trial t = {.inquiry = v->truth->inquiry, .slack = variants_fit(v, &format_whole)};
    int64_t last = t.inquiry->theirs.values.count - 1;
    for (int i = 0; i < MOST_PROBES; i++) /* Multiples of the golden ratio spread evenly. */
        t.probes[i] = (int64_t)(fmod(i * 0.6180339887, 1) * (double)last);
    t.probes[2] = last;
    t.probes[3] = 0;
    if (v->found->wrong > 0) {
        t.probes[0] = grid_offset(&v->truth->written, &v->found->worst.cell);
        t.probes[1] = grid_offset(&v->truth->written, &v->found->first.cell);
    }
    return t;
}

/* Puts `offset` first, in place of the probe at `from`. */
static void promote(trial *t, int from, int64_t offset)
{
    memmove(t->probes + 1, t->probes, (size_t)from * sizeof *t->probes);
    t->probes[0] = offset;
}

static outcome try_probes(trial *t, judge *j)
{
    outcome result = TRIAL_PASSES;
    for (int i = 0; i < MOST_PROBES; i++) {
        cell c = grid_locate(&j->k->written, t->probes[i]);
        ruling r;
        judge_cell(j, &c, &r);
        if (inquiry_is_over(t->inquiry))
            return TRIAL_FAILS;
        if (r.agrees)
            continue;
        promote(t, i, t->probes[i]);
        if (j->k->h->precision.rounding.format || !judge_is_near(j, &r, t->slack))
            return TRIAL_FAILS;
        result = TRIAL_NEARS;
    }
    return result;
}

static outcome try_every_cell(trial *t, judge *j)
{
    /* The candidate's cells are taken in the order of the results, which are more to read. */
    const computation *k = j->k;
    grid cells = grid_make(&k->op, k->op.layout, k->output.size[AXIS_CHANNEL],
                           k->written.size + AXIS_SPATIAL, false);
    strip s;
    strip_begin(&s, &cells);
    while (!inquiry_is_over(t->inquiry) && strip_next(&s, j)) {
        for (int i = 0; !s.all_agree && i < s.count && !inquiry_is_over(t->inquiry); i++) {
            if (s.findings[i] == CELL_AGREES)
                continue;
            cell c = strip_cell(&s, i);
            ruling r;
            judge_cell(j, &c, &r);
            if (!r.agrees) {
                promote(t, MOST_PROBES - 1, grid_offset(&j->k->written, &c));
                return judge_is_near(j, &r, t->slack) ? TRIAL_NEARS : TRIAL_FAILS;
            }
        }
    }
    return inquiry_is_over(t->inquiry) ? TRIAL_FAILS : TRIAL_PASSES;
}

/* Pairs of products can only be summed tap by tap. Once they have passed the probes, the search may
 * do that much more work, if the job can afford it. */
static void allow_tracing(const computation *k)
{
    inquiry *q = k->inquiry;
    const api_job *job = q->call->job;
    double work = 2 * (double)k->output.count * k->taps * SP_WORK_PER_TRACED_TAP;
    if (!q->has_traced_all && q->work_limit + work < job->limits->max_work / 2)
        q->work_limit += work;
    q->has_traced_all = true;
}

outcome trial_run(trial *t, const hypothesis *h)
{
    inquiry *q = t->inquiry;
    computation k;
    if (inquiry_is_over(q) || !computation_fit(q, h, &k))
        return TRIAL_MISFITS;
    bool has_own_results = causes_change_windows(h) || hypothesis_sums_pairs(h);
    judge j = judge_begin(&k, has_own_results ? NULL : &q->truth);
    outcome result = try_probes(t, &j);
    if (result != TRIAL_PASSES)
        return result;
    if (hypothesis_sums_pairs(h))
        allow_tracing(&k);
    if (!has_own_results)
        return try_every_cell(t, &j);

    evaluation own;
    j.results = &own;
    result = evaluation_compute(&k, &own) ? try_every_cell(t, &j) : TRIAL_FAILS;
    evaluation_release(q, &own);
    return result;
}
