/* The evidence for a pair is a likeness of values, names or weights, or the same place in two
 * models. The best proof is that the layers after the value, run on the dump, give another dump. */
#include "api/ports/pairing.h"

#include "api/ports/matching.h"
#include "api/ports/replay.h"
#include "api/ports/weights.h"

#include <ctype.h>
#include <math.h>

#define ENOUGH_EARLY 0.9
#define ENOUGH_AT_END 0.5
enum { MOST_PAIRS = 4096, MOST_PROOFS = 16, MOST_BLIND_PROOFS = 256, LONGEST_NAME = 256 };
enum { WORK_PER_PAIR = 2000000 };

typedef struct pairer {
    walk *w;
    pairing *out;
    const lead *leads;
    bool sees_unfolded;
    pair *pairs; /* the first MOST_PAIRS whose shapes fit, in our order */
    int count;
    pair *best;  /* for each dump */
    pair *guess; /* for each dump: the last value that has its shape */
} pairer;

bool pairing_sees_unfolded(const walk *w)
{
    for (const dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++)
        if (d->rescales && !d->partner && w->findings[d->rescales].is_settled)
            return true;
    return false;
}

/* ---- Evidence ---- */

/* Writes "/layer1/0/conv1/" for "layer1.0.conv1". */
static void split_name(const char *name, char words[LONGEST_NAME + 3])
{
    char *at = words;
    *at++ = '/';
    for (int i = 0; name && name[i] && i < LONGEST_NAME; i++) {
        unsigned char c = (unsigned char)name[i];
        if (isalnum(c))
            *at++ = (char)tolower(c);
        else if (at[-1] != '/')
            *at++ = '/';
    }
    if (at[-1] != '/')
        *at++ = '/';
    *at = '\0';
}

/* Exporters build a node's name around that of its module, and number their nodes as they please.
 */
static double weigh_names(const walk *w, const step *s, const dump *d)
{
    char ours[LONGEST_NAME + 3], theirs[LONGEST_NAME + 3];
    if (matching_has_name(s, d))
        return w->port->net ? 0.1 : 1;
    split_name(s->name, ours);
    split_name(d->name, theirs);
    bool has_letters = theirs[strspn(theirs, "/0123456789")] != '\0';
    return !w->port->net && has_letters && strstr(ours, theirs) ? 0.4 : 0;
}

static double weigh_structure(const pairer *p, sp_value value, const dump *d)
{
    const walk *w = p->w;
    const finding *f = &w->findings[value];
    const lead *theirs = &p->leads[d - w->port->dumps];
    const vertex *vertices = w->port->net->vertices;
    sp_value end = vertices[d->value].step->value;
    if (d->value != end && d->value != vertices[end].argument)
        return -INFINITY; /* It is only on the way to its layer's output. */
    filter_view own, other;
    bool have_filters =
        weights_view(w->net, f->head, &own) && weights_view(w->port->net, theirs->head, &other);
    double score = have_filters && weights_are_alike(&own, &other) ? 2 : 0;
    if (theirs->depth != f->depth)
        return score > 0 ? score : -INFINITY;
    bool only_moves = f->depth == 0 && vertex_only_moves(&w->net->vertices[value]);
    return score + (f->depth <= 1 && !only_moves);
}

static void consider(pairer *p, pair found, const reading *ours, bool has_shape)
{
    walk *w = p->w;
    const vertex *v = &w->net->vertices[found.value];
    int index = (int)(found.dump - w->port->dumps), depth = w->findings[found.value].depth;
    found.their_head = p->leads[index].head;
    found.score = weigh_names(w, v->step, found.dump);
    if (w->port->net)
        found.score += weigh_structure(p, found.value, found.dump);
    if (found.score < 0)
        return;
    if (has_shape) {
        double likeness = reading_correlate(ours, &found.dump->numbers, found.arrangement);
        found.score += likeness;
        p->out->nearest[index] = fmax(p->out->nearest[index], likeness);
        if (p->guess[index].value != found.value || found.score > p->guess[index].score)
            p->guess[index] = found;
    }
    p->out->has_dumps[depth] = true;
    p->out->deepest = depth > p->out->deepest ? depth : p->out->deepest;
    if (found.score >= p->best[index].score)
        p->best[index] = found;
    if (p->count < MOST_PAIRS)
        p->pairs[p->count++] = found;
}

static bool may_stand_for(const pairer *p, sp_value value, const dump *d)
{
    if (d->rescales && (d->rescales != value || p->sees_unfolded))
        return false;
    if (p->w->port->is_lone_output && !p->w->net->vertices[value].is_output)
        return false;
    return matching_is_free(p->w, value, d);
}

static bool list_pairs(pairer *p, sp_value value)
{
    walk *w = p->w;
    const finding *f = &w->findings[value];
    reading ours = {0};
    for (dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        for (arrangement a = AS_OURS; a < ARRANGEMENT_COUNT && may_stand_for(p, value, d); a++) {
            tensor resized;
            bool has_shape = matching_has_shape(&f->value, d, a);
            if (!has_shape && !(f->head && matching_has_channels(&f->value, d, a, &resized)))
                continue;
            if (has_shape && !ours.values &&
                !reading_open(w->job, &f->value, w->net->vertices[value].scaling, &ours))
                return false;
            if (!job_charge_work(w->job, WORK_PER_PAIR))
                return false;
            consider(p, (pair){d, value, a}, &ours, has_shape);
        }
    }
    reading_close(w->job, &ours);
    return job_tick(w->job, 16 * (int64_t)w->port->count);
}

/* ---- Choosing ---- */

/* A convolution, its batch norm and its activation are one unit, which a port may divide otherwise.
 */
static sp_value unit_of(const walk *w, sp_value value)
{
    return w->findings[value].head ? w->findings[value].head : w->net->vertices[value].argument;
}

static const pair *best_for(const pairer *p, const pair *each)
{
    return &p->best[each->dump - p->w->port->dumps];
}

/* Returns the unit of the earliest pair with enough evidence, or SP_NO_VALUE. */
static sp_value find_earliest_unit(const pairer *p, double enough)
{
    sp_value earliest = SP_NO_VALUE;
    for (const pair *each = p->best; each < p->best + p->w->port->count; each++)
        if (each->dump && each->score >= enough && (!earliest || each->value < earliest))
            earliest = each->value;
    return earliest ? unit_of(p->w, earliest) : SP_NO_VALUE;
}

static bool is_before(const pair *a, const pair *b)
{
    return a->value < b->value || (a->value == b->value && a->score > b->score);
}

/* Takes the unit's first pair that is proved. Without one it takes the last, since the end of a
 * unit is the same however the port divides it. */
static bool choose_within(pairer *p, sp_value unit, double enough)
{
    pair listed[MOST_PROOFS];
    int count = 0;
    for (const pair *each = p->best; each < p->best + p->w->port->count; each++)
        if (each->dump && each->score >= enough && unit_of(p->w, each->value) == unit &&
            each->value >= p->out->first.value)
            p->out->first = *each;
    for (const pair *each = p->pairs; each < p->pairs + p->count && count < MOST_PROOFS; each++) {
        const pair *best = best_for(p, each);
        if (unit_of(p->w, each->value) != unit || unit_of(p->w, best->value) != unit)
            continue;
        if (best->score < enough || each->score < best->score - 0.5)
            continue;
        int place = count++;
        for (; place > 0 && is_before(each, &listed[place - 1]); place--)
            listed[place] = listed[place - 1];
        listed[place] = *each;
    }
    for (int i = 0; i < count && count > 1; i++) {
        int depth;
        if (!replay_with_dump(p->w, listed[i].value, listed[i].dump, listed[i].arrangement, &depth))
            return false;
        if (depth >= 0) {
            p->out->first = listed[i];
            break;
        }
    }
    return true;
}

/* Without other evidence, only a layer with weights can prove a pair: any dump that an activation
 * follows would pass through ours. */
static bool prove_earlier(pairer *p)
{
    walk *w = p->w;
    const pair *known = &p->out->first;
    for (int i = 0; i < p->count && i < MOST_BLIND_PROOFS && walk_may_search(w); i++) {
        const pair *each = &p->pairs[i];
        int own = w->findings[each->value].depth, depth;
        if (known->dump && own >= w->findings[known->value].depth)
            continue;
        if (!replay_with_dump(w, each->value, each->dump, each->arrangement, &depth))
            return false;
        if (depth > own) {
            p->out->first = *each;
            break;
        }
    }
    return true;
}

static void guess(pairer *p)
{
    pair *first = &p->out->first;
    for (const pair *each = p->guess; each < p->guess + p->w->port->count; each++) {
        bool may_be_inner = each->dump && p->w->port->net && !each->dump->is_output;
        if (each->dump && !may_be_inner && (!first->dump || is_before(each, first)))
            *first = *each;
    }
    p->out->is_guess = true;
}

bool pairing_find(walk *w, bool reached_end, pairing *out)
{
    api_job *job = w->job;
    int dumps = w->port->count + 1;
    pairer p = {w, out, matching_measure_leads(w), pairing_sees_unfolded(w)};
    *out = (pairing){.deepest = -1};
    if (!p.leads || !ALLOCATE(job, out->nearest, dumps))
        return false;
    if (!ALLOCATE(job, out->has_dumps, w->net->count + 1) || !ALLOCATE(job, p.pairs, MOST_PAIRS))
        return false;
    if (!ALLOCATE(job, p.best, dumps) || !ALLOCATE(job, p.guess, dumps))
        return false;
    for (int i = 0; i < w->reached; i++) {
        sp_value value = w->net->order[i];
        if (walk_is_open(w, value) && !is_missing(&w->findings[value].value) &&
            !list_pairs(&p, value))
            return false;
    }
    double enough = reached_end ? ENOUGH_AT_END : ENOUGH_EARLY;
    sp_value unit = find_earliest_unit(&p, enough);
    if (unit && !choose_within(&p, unit, enough))
        return false;
    if ((unit || reached_end) && !prove_earlier(&p))
        return false;
    if (!out->first.dump && reached_end)
        guess(&p);
    arena_free(job->arena, p.pairs);
    arena_free(job->arena, p.best);
    arena_free(job->arena, p.guess);
    return true;
}
