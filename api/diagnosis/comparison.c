#include "api/diagnosis/comparison.h"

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

static bool is_on_border(const computation *k, const cell *c)
{
    for (int i = 0; i < k->op.rank; i++) {
        int64_t position = c->at[AXIS_SPATIAL + i];
        if (position == 0 || position == k->geometry.axes[i].output - 1)
            return true;
        if (computation_nears_edge(k, i, position, 0))
            return true;
    }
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

static void note_wrong(const judge *j, const example *e, comparison *found)
{
    const ruling *r = &e->ruling;
    if (found->wrong++ == 0)
        found->first = found->worst = *e;
    if (r->error > found->worst.ruling.error)
        found->worst = *e;
    found->on_border += is_on_border(j->k, &e->cell);
    for (int axis = 0; axis < j->k->output.axes; axis++)
        found->wrong_at[axis][e->cell.at[axis]] = true;

    double got = (double)r->got, expected = (double)r->expected.value;
    found->nans += isnan(got) != 0;
    found->infinities += isinf(got) != 0;
    found->same_value &= r->got == found->first.ruling.got;
    found->small = found->small && is_small(j, r);
    double slack = r->allowed + 0x1p-22 * fabs(got), offset = (double)(r->got - r->expected.value);
    narrow(&found->offset, offset, slack);
    narrow(&found->offsets[e->cell.at[AXIS_CHANNEL]], offset, slack);
    if (!interval_is_empty(found->factor))
        narrow(&found->factor, got / expected,
               (slack + r->allowed * fabs(got / expected)) / fabs(expected));
}

static bool prepare(const computation *k, comparison *found)
{
    inquiry *q = k->inquiry;
    api_job *job = q->call->job;
    int64_t channels = k->geometry.out_channels;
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

/* The cells that both outputs have, in the order of the true one. */
static grid shared_cells(const computation *k)
{
    int64_t sizes[SP_MAX_RANK];
    for (int i = 0; i < k->op.rank; i++) {
        int64_t ours = k->output.size[AXIS_SPATIAL + i], theirs = k->written.size[AXIS_SPATIAL + i];
        sizes[i] = ours < theirs ? ours : theirs;
    }
    return grid_make(&k->op, k->op.layout, k->geometry.out_channels, sizes, false);
}

static void compare_cells(const computation *k, const grid *shared, comparison *found)
{
    judge j = judge_begin(k, &k->inquiry->truth);
    example e = {0};
    for (int64_t i = 0; inquiry_step(k->inquiry, i, shared->count);
         i++, grid_advance(shared, &e.cell)) {
        double known = found->wrong > 0 ? INFINITY : found->worst.ruling.error;
        if (i > 0 && judge_passes_quickly(&j, &e.cell, known))
            continue;
        judge_cell(&j, &e.cell, &e.ruling);
        if (!e.ruling.agrees)
            note_wrong(&j, &e, found);
        else if (found->wrong == 0 && (i == 0 || e.ruling.error > found->worst.ruling.error))
            found->worst = e;
    }
}

bool comparison_make(const computation *truth, comparison *out)
{
    const inquiry *q = truth->inquiry;
    const call *c = q->call;
    const candidate *theirs = &q->theirs;
    grid shared = shared_cells(truth);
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
