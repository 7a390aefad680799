#include "api/diagnosis/comparison.h"

#include "api/diagnosis/strip.h"

#include <math.h>

/* An error within this many tolerances could be the rounding of a less careful implementation. */
enum { SMALL_ERROR = 16 };

static const interval ANY = {-INFINITY, INFINITY};

static void narrow(interval *i, double middle, double radius)
{
    if (!isfinite(middle)) {
        *i = (interval){INFINITY, -INFINITY};
        return;
    }
    i->low = middle - radius > i->low ? middle - radius : i->low;
    i->high = middle + radius < i->high ? middle + radius : i->high;
}

static bool is_at_end(const computation *k, int axis, int64_t position)
{
    if (axis < AXIS_SPATIAL)
        return false;
    if (position == 0 || position == k->output.size[axis] - 1)
        return true;
    return computation_nears_edge(k, axis - AXIS_SPATIAL, position, 0);
}

/* Looks at every axis but `skipped`. */
static bool is_on_border(const computation *k, const cell *c, int skipped)
{
    for (int axis = AXIS_SPATIAL; axis < k->output.axes; axis++)
        if (axis != skipped && is_at_end(k, axis, c->at[axis]))
            return true;
    return false;
}

/* A sum of whole numbers that is off by a whole number is not explained by rounding. */
static bool is_small(const judge *j, const ruling *r)
{
    const inquiry *q = j->k->inquiry;
    if (!q->sums || (r->expected.scale <= j->tolerance.exact_below && r->error >= 0.5))
        return false;
    double most = SMALL_ERROR * tolerance_of_rounding(&j->tolerance, &r->expected);
    return r->error <= fmin(most, 0x1p-7 * r->expected.scale);
}

/* Narrows what the wrong cells can have in common. */
static void note_error(comparison *found, int64_t channel, double expected, double got,
                       double offset, double allowed)
{
    double slack = allowed + 0x1p-22 * fabs(got);
    if (!interval_is_empty(found->offset))
        narrow(&found->offset, offset, slack);
    if (!interval_is_empty(found->offsets[channel]))
        narrow(&found->offsets[channel], offset, slack);
    if (!interval_is_empty(found->factor))
        narrow(&found->factor, got / expected,
               (slack + allowed * fabs(got / expected)) / fabs(expected));
}

static void note_wrong(const judge *j, const example *e, comparison *found)
{
    const ruling *r = &e->ruling;
    if (found->wrong++ == 0)
        found->first = found->worst = *e;
    if (r->error > found->worst.ruling.error)
        found->worst = *e;
    for (int axis = 0; axis < j->k->output.axes; axis++)
        found->wrong_at[axis][e->cell.at[axis]] = true;

    double got = (double)r->got;
    found->nans += isnan(got) != 0;
    found->infinities += isinf(got) != 0;
    found->same_value &= r->got == found->first.ruling.got;
    found->small = found->small && is_small(j, r);
    note_error(found, e->cell.at[AXIS_CHANNEL], (double)r->expected.value, got,
               (double)(r->got - r->expected.value), r->allowed);
}

/* Notes a cell that differs, given that note_wrong() has seen an earlier one of its strip, which
 * marked their common indices. */
static void note_further(const strip *s, int i, comparison *found)
{
    int64_t position = s->first.at[s->axis] + i;
    found->wrong++;
    found->wrong_at[s->axis][position] = true;
    if (found->same_value)
        found->same_value = s->got[i] == found->first.ruling.got;
    int64_t channel = s->axis == AXIS_CHANNEL ? position : s->first.at[AXIS_CHANNEL];
    note_error(found, channel, s->expected[i], s->got[i], s->got[i] - s->expected[i],
               s->allowed[i]);
}

static bool prepare(const computation *k, comparison *found)
{
    inquiry *q = k->inquiry;
    api_job *job = q->call->job;
    int64_t channels = k->output.size[AXIS_CHANNEL];
    for (int axis = 0; axis < k->output.axes; axis++) {
        tensor flags;
        bool *wrong = inquiry_allocate(q, &flags, SP_UINT8, k->output.size[axis]);
        for (int64_t i = 0; inquiry_step(q, i, flags.count); i++)
            wrong[i] = false;
        found->wrong_at[axis] = wrong;
    }
    found->offsets = arena_alloc(job->arena, (size_t)channels * sizeof *found->offsets);
    q->failed |= !found->offsets;
    for (int64_t i = 0; inquiry_step(q, i, channels); i++)
        found->offsets[i] = ANY;
    return !q->failed;
}

grid comparison_shared_cells(const computation *k)
{
    int64_t sizes[SP_MAX_RANK];
    for (int i = 0; i < k->op.rank; i++) {
        int64_t ours = k->output.size[AXIS_SPATIAL + i], theirs = k->written.size[AXIS_SPATIAL + i];
        sizes[i] = ours < theirs ? ours : theirs;
    }
    return grid_make(&k->op, k->op.layout, k->output.size[AXIS_CHANNEL], sizes, false);
}

/* Returns whether the cell agrees. */
static bool compare_cell(judge *j, const strip *s, int i, comparison *found)
{
    example e = {.cell = strip_cell(s, i)};
    judge_cell(j, &e.cell, &e.ruling);
    if (!e.ruling.agrees)
        note_wrong(j, &e, found);
    else if (found->wrong == 0 && (s->done + i == 0 || e.ruling.error > found->worst.ruling.error))
        found->worst = e;
    return e.ruling.agrees;
}

/* Whether an error within the tolerance would be the one to report. */
static bool is_worst(const strip *s, double error, const comparison *found)
{
    return found->wrong == 0 && (s->done == 0 || error > found->worst.ruling.error);
}

/* A cell gets a full ruling only if it is in doubt, or may be reported. */
static void compare_strip(judge *j, const strip *s, comparison *found)
{
    const computation *k = j->k;
    bool along_border = is_on_border(k, &s->first, s->axis), has_wrong = false;
    for (int i = 0; i < s->count && !k->inquiry->failed; i++) {
        if (s->findings[i] == CELL_AGREES && !is_worst(s, s->errors[i], found))
            continue;
        bool is_routine = s->findings[i] == CELL_DIFFERS && has_wrong && !found->small;
        if (is_routine && s->errors[i] <= found->worst.ruling.error)
            note_further(s, i, found);
        else if (compare_cell(j, s, i, found))
            continue;
        has_wrong = true;
        found->on_border += along_border || is_at_end(k, s->axis, s->first.at[s->axis] + i);
    }
}

static void compare_cells(const computation *k, const grid *shared, comparison *found)
{
    judge j = judge_begin(k, &k->inquiry->truth);
    strip s;
    strip_begin(&s, shared);
    while (strip_next(&s, &j))
        if (!s.all_agree || is_worst(&s, s.largest_error, found))
            compare_strip(&j, &s, found);
}

bool comparison_make(const computation *truth, comparison *out)
{
    const inquiry *q = truth->inquiry;
    const call *c = q->call;
    const candidate *theirs = &q->theirs;
    grid shared = comparison_shared_cells(truth);
    *out = (comparison){.same_shape = candidate_has_sizes(c, theirs, c->op.layout),
                        .paired = theirs->readable[theirs->layout] ? shared.count : 0,
                        .same_value = true,
                        .small = true,
                        .offset = ANY,
                        .factor = ANY};
    if (out->paired > 0 && prepare(truth, out))
        compare_cells(truth, &shared, out);
    int64_t in_place = theirs->layout == c->op.layout ? out->paired : 0;
    out->mismatches = c->output.count + theirs->values.count - 2 * in_place;
    out->mismatches += in_place ? out->wrong : 0;
    out->matches = out->same_shape && out->wrong == 0;
    return !q->failed;
}

bool comparison_next_run(const computation *truth, const comparison *found, int axis, int64_t from,
                         int64_t run[2])
{
    const bool *wrong = found->wrong_at[axis];
    int64_t size = truth->output.size[axis];
    if (found->wrong == 0 || from >= size)
        return false;
    const bool *first = memchr(wrong + from, true, (size_t)(size - from));
    if (!first)
        return false;
    const bool *end = memchr(first, false, (size_t)(wrong + size - first));
    run[0] = first - wrong;
    run[1] = (end ? end - wrong : size) - 1;
    return true;
}
