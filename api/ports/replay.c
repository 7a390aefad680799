#include "api/ports/replay.h"

#include "api/ports/matching.h"
#include "api/ports/mistakes.h"

#include <math.h>

/* A dump is nearly reproduced if 1 - correlation is at most this, and that many times smaller than
 * it was. */
#define NEAR 1e-3
enum { LEAST_GAIN = 25, FOLLOWED_DEPTH = 2 };

typedef struct replay {
    walk *w;
    variation how;
    sp_value only; /* the node that makes the mistake; SP_NO_VALUE if all that can do */
    int depth;
    const double *nearest; /* or NULL */
    bool *is_altered;      /* by sp_value: set for the nodes that made it, unless it is NULL */

    sp_value arrival; /* the value that gave a dump, or that came nearest */
    bool is_exact;
    double gap; /* 1 - correlation, at the nearest */
} replay;

static void note_nearness(replay *r, sp_value value, const tensor *t)
{
    const port *p = r->w->port;
    reading ours = {*t, t->data, .scale = 1};
    for (int i = 0; i < p->count && t->dtype == SP_FLOAT32; i++) {
        for (arrangement a = AS_OURS; a < ARRANGEMENT_COUNT && !p->dumps[i].is_covered; a++) {
            if (!matching_has_shape(t, &p->dumps[i], a) || !job_tick(r->w->job, 4096))
                continue;
            double gap = 1 - reading_correlate(&ours, &p->dumps[i].numbers, a);
            if (gap < r->gap && fmax(gap, 1e-12) * LEAST_GAIN < 1 - r->nearest[i]) {
                r->gap = gap;
                r->arrival = value;
            }
        }
    }
}

static bool reads_trial(const vertex *v, overlay trial)
{
    for (int i = 0; i < vertex_input_count(v); i++)
        if (trial[v->node->inputs[i]])
            return true;
    return false;
}

/* Gives `trial` the value, if the change reaches it. */
static bool replay_value(replay *r, overlay trial, sp_value value)
{
    walk *w = r->w;
    const finding *f = &w->findings[value];
    bool may_alter = r->how.mistake && !f->variation.mistake && (!r->only || r->only == value);
    bool is_reached = reads_trial(&w->net->vertices[value], trial);
    run_status status = RUN_MISFITS;
    tensor result, *kept;
    if (may_alter)
        status = attempt_compute(w, trial, value, &r->how, &result);
    if (status == RUN_DONE && r->is_altered)
        r->is_altered[value] = true;
    if (status == RUN_MISFITS && !is_reached)
        return true;
    if (status == RUN_MISFITS)
        status = attempt_compute(w, trial, value, &f->variation, &result);
    if (status == RUN_FAILS || !ALLOCATE(w->job, kept, 1))
        return false;
    *kept = result;
    trial[value] = kept;
    if (is_missing(kept))
        return true;
    bool may_rescale = r->how.mistake && !r->how.mistake->only_rescales;
    if (!matching_try(w, value, kept, may_rescale, &r->is_exact))
        return false;
    if (r->is_exact)
        r->arrival = value;
    else if (r->nearest)
        note_nearness(r, value, kept);
    return true;
}

static bool follow(replay *r, overlay trial)
{
    walk *w = r->w;
    for (int i = 0; i < w->reached && !r->is_exact; i++) {
        sp_value value = w->net->order[i];
        const finding *f = &w->findings[value];
        if (value < r->only || trial[value])
            continue;
        if (value != r->only && (f->is_settled || f->depth > r->depth))
            continue;
        if (!replay_value(r, trial, value))
            return false;
        if (value == r->only && !trial[value])
            break;
    }
    return job_tick(w->job, w->reached);
}

/* `d` takes the place of r->only, unless it is NULL. All the memory of the replay is given back. */
static bool run(replay *r, dump *d, arrangement a)
{
    walk *w = r->w;
    arena mark = *w->job->arena;
    overlay trial = job_allocate_zeroed(w->job, (size_t)w->net->vertex_count * sizeof(tensor *));
    tensor adopted;
    r->gap = NEAR;
    if (!trial)
        return false;
    if (d && !matching_convert(w, r->only, &w->findings[r->only].value, d, a, &adopted))
        return false;
    trial[r->only] = d ? &adopted : NULL;
    if (!follow(r, trial) || w->job->arena->state != ARENA_OK)
        return false;
    job_rewind(w->job, &mark);
    return true;
}

bool replay_with_dump(walk *w, sp_value value, dump *d, arrangement a, int *depth_out)
{
    replay r = {w, .only = value, .depth = w->findings[value].depth + FOLLOWED_DEPTH};
    bool was_covered = d->is_covered;
    d->is_covered = true; /* so that it does not confirm itself */
    bool ran = run(&r, d, a);
    d->is_covered = was_covered;
    *depth_out = r.is_exact ? w->findings[r.arrival].depth : -1;
    return ran;
}

/* ---- Mistakes ---- */

static bool keep_mistake(walk *w, sp_value value, const variation *how)
{
    finding *f = walk_blame(w, value);
    attempt a;
    if (!attempt_begin(w, NULL, value, how, &a))
        return false;
    a.causes = f->causes;
    f->variation = *how;
    f->distance.largest = NAN;
    return how->mistake->make(&a, how->variant) != RUN_FAILS;
}

/* Blames the nodes that made the mistake on the way to the dump. */
static bool accept(const replay *found)
{
    walk *w = found->w;
    replay again = {w, found->how, found->only, found->depth, found->nearest};
    if (!ALLOCATE(w->job, again.is_altered, w->net->vertex_count) || !run(&again, NULL, AS_OURS))
        return false;
    int count = found->only ? 1 : walk_list_open(w, found->arrival);
    for (int i = 0; i < count; i++) {
        sp_value value = found->only ? found->only : w->listed[i];
        if (!again.is_altered[value])
            continue;
        if (!keep_mistake(w, value, &found->how))
            return false;
        walk_reopen(w, value);
    }
    for (int i = 0; i < w->reached && !found->is_exact; i++)
        w->findings[w->net->order[i]].tried_depth = 0;
    return true;
}

typedef struct search {
    walk *w;
    const replay_scope *scope;
    bool *feeds_open; /* by sp_value: an open value within the scope reads it */
    replay best;
} search;

static bool is_over(search *s)
{
    return s->best.is_exact || !walk_may_search(s->w);
}

static bool try(search *s, const mistake *m, int variant, sp_value only)
{
    const replay_scope *scope = s->scope;
    variation how = {m, variant, only == scope->window ? scope->theirs : NULL};
    replay r = {s->w, how, only, scope->depth, scope->nearest};
    if (!run(&r, NULL, AS_OURS))
        return false;
    if (r.is_exact || (r.arrival && (!s->best.arrival || r.gap < s->best.gap)))
        s->best = r;
    return true;
}

static bool may_make(const search *s, const mistake *m, sp_value value)
{
    const finding *f = &s->w->findings[value];
    if (f->variation.mistake)
        return false;
    if (f->is_settled)
        return m->follows_value && s->feeds_open[value];
    return f->depth <= s->scope->depth && f->tried_depth < s->scope->depth;
}

static bool try_on_each_node(search *s, const mistake *m)
{
    for (int i = 0; i < s->w->reached; i++) {
        sp_value value = s->w->net->order[i];
        for (int variant = 0; variant < m->variants && may_make(s, m, value); variant++)
            if (!is_over(s) && !try(s, m, variant, value))
                return false;
    }
    return true;
}

/* A habit costs one replay, where a mistake in one unknown layer costs one for each layer. */
typedef enum search_round { ROUND_HABITS, ROUND_LIKELY, ROUND_OTHERS, ROUND_COUNT } search_round;

static bool try_mistake(search *s, const mistake *m, search_round round)
{
    if (s->scope->only_rescales && !m->only_rescales)
        return true;
    if (round != ROUND_HABITS)
        return m->is_likely != (round == ROUND_LIKELY) || try_on_each_node(s, m);
    for (int variant = 0; variant < m->habits && s->scope->depth > 1; variant++)
        if (!is_over(s) && !try(s, m, variant, SP_NO_VALUE))
            return false;
    return true;
}

static bool is_in_scope(const walk *w, const replay_scope *scope, sp_value value)
{
    return walk_is_open(w, value) && w->findings[value].depth <= scope->depth;
}

bool replay_mistakes(walk *w, const replay_scope *scope, bool *found_out)
{
    search s = {w, scope};
    bool has_untried = false;
    if (!ALLOCATE(w->job, s.feeds_open, w->net->vertex_count))
        return false;
    for (int i = 0; i < w->reached; i++) {
        const vertex *v = &w->net->vertices[w->net->order[i]];
        if (!is_in_scope(w, scope, w->net->order[i]))
            continue;
        has_untried |= w->findings[w->net->order[i]].tried_depth < scope->depth;
        for (int j = 0; j < vertex_input_count(v); j++)
            s.feeds_open[v->node->inputs[j]] = true;
    }
    for (search_round round = ROUND_HABITS; round < ROUND_COUNT && has_untried && !s.best.arrival;
         round++)
        for (const mistake *const *m = mistakes; *m; m++)
            if (!try_mistake(&s, *m, round))
                return false;
    *found_out = s.best.arrival != SP_NO_VALUE;
    if (*found_out)
        return accept(&s.best);
    for (int i = 0; i < w->reached && !scope->only_rescales; i++) {
        finding *f = &w->findings[w->net->order[i]];
        if (is_in_scope(w, scope, w->net->order[i]) && f->tried_depth < scope->depth)
            f->tried_depth = scope->depth;
    }
    return true;
}
