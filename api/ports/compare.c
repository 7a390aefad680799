#include "api/ports/compare.h"

#include "api/models/report.h"
#include "api/ports/advance.h"
#include "api/ports/attempt.h"
#include "api/ports/blame.h"
#include "api/ports/matching.h"
#include "api/ports/replay.h"

#include <math.h>

/* The search for causes may do this much work, and as much as so many runs of the network. */
#define SEARCH_WORK 3e11
enum { SEARCH_RUNS = 60 };

/* How deep open values get before a fault is looked for. A model has a dump for every layer. */
enum { MODEL_HORIZON = 3, DUMPS_HORIZON = 8 };

/* ---- Faults ---- */

/* Tries the mistakes on more and more layers, up to a little past the pair. */
static bool try_mistakes(walk *w, const pairing *found, const contrast *c, bool *resolved)
{
    const pair *first = &found->first;
    const network *theirs = w->port->net;
    replay_scope scope = {.nearest = theirs ? NULL : found->nearest, .only_rescales = c->fit.holds};
    int last = found->deepest;
    if (first->dump && !found->is_guess) {
        int depth = w->findings[first->value].depth, beyond = theirs ? depth + 1 : 2 * depth + 1;
        last = beyond < last ? beyond : last;
    }
    if (theirs && first->their_head) {
        scope.window = w->findings[first->value].head;
        scope.theirs = theirs->vertices[first->their_head].window;
    }
    while (last > 0 && !found->has_dumps[last])
        last--;
    for (int depth = 0; depth <= last && !*resolved; depth++) {
        if (!found->has_dumps[depth] || (depth < 2 * scope.depth && depth < last))
            continue;
        if (scope.depth >= 1 && scope.depth >= depth)
            continue;
        scope.depth = depth > 1 ? depth : 1;
        if (!replay_mistakes(w, &scope, resolved))
            return false;
    }
    return true;
}

/* TensorFlow raises a batch norm's epsilon of 1e-5 to 1.001e-5. That scales the channels of least
 * variance by up to 1 part in 2,000, and leaves the others alone. No port can avoid it. */
static bool is_least_epsilon(const walk *w, const pair *p, const contrast *c)
{
    const channel_fit *fit = &c->fit;
    double least = fabs(fit->least_factor - 1), most = fabs(fit->most_factor - 1);
    const finding *f = &w->findings[p->value];
    if (!c->has_shape || w->tolerance || sp_dtype_kind(f->value.dtype) != 'f')
        return false;
    if (fit->holds && !fit->has_one_factor && fmax(least, most) < 6e-4 && fmin(least, most) < 3e-5)
        return true;
    /* A ReLU may leave too few cells for a fit. Then the errors must be as small and as rare. */
    bool is_small = c->distance.largest < 4e-3 * f->rms && c->distance.rms < 1.5e-4 * f->rms;
    return is_small && network_filter(w->net, f->head);
}

static bool accept_pair(walk *w, const pair *p, const contrast *c)
{
    finding *f = &w->findings[p->value];
    if (!advance_adopt(w, p->value, p->dump, p->arrangement, VERDICT_IMPLIED))
        return false;
    f->verdict = f->verdict == VERDICT_DIFFERS ? f->verdict : VERDICT_MATCHES;
    f->distance = c->distance;
    return true;
}

/* Looks for the first fault among the open values, and has the walk go on from behind it. */
static bool resolve(walk *w, bool reached_end, bool *resolved)
{
    pairing found;
    contrast c = {0};
    *resolved = false;
    if (!pairing_find(w, reached_end, &found))
        return false;
    if (found.first.dump && !blame_contrast(w, &found.first, &c))
        return false;
    /* Two that agree are still open if they are constant, or if a fault might have hidden there. */
    if (found.first.dump && (c.distance.agrees || is_least_epsilon(w, &found.first, &c))) {
        *resolved = true;
        return accept_pair(w, &found.first, &c);
    }
    if (!try_mistakes(w, &found, &c, resolved))
        return false;
    if (*resolved || !found.first.dump)
        return true;
    *resolved = true;
    return blame_pair(w, &found.first, &c);
}

/* A few dumps may lie far apart. So with dumps, the first fault is looked for only at the end. */
static bool walk_to_end(walk *w)
{
    int nearest = w->port->net ? MODEL_HORIZON : DUMPS_HORIZON, horizon = nearest;
    for (bool resolved;;) {
        if (w->reached == w->net->count) {
            if (!resolve(w, true, &resolved))
                return false;
            if (!resolved)
                return true;
            horizon = nearest;
            continue;
        }
        const finding *f = &w->findings[w->net->order[w->reached]];
        if (!advance_once(w))
            return false;
        if (f->is_settled && f->stamp == w->clock)
            horizon = nearest;
        if (f->is_settled || f->depth < horizon || (!w->port->net && w->differences == 0))
            continue;
        horizon = 2 * f->depth;
        if (!resolve(w, false, &resolved))
            return false;
        horizon = resolved ? nearest : horizon;
    }
}

/* ---- What is left at the end ---- */

/* A dump that has a layer's name must agree with it, even if the later ones do. */
static bool check_named_dump(walk *w, dump *d)
{
    for (int i = 0; i < w->net->count && !d->partner; i++) {
        pair p = {d, w->net->order[i]};
        const step *s = w->net->vertices[p.value].step;
        const finding *f = &w->findings[p.value];
        if (s->value != p.value || f->partner || f->verdict != VERDICT_IMPLIED)
            continue;
        if (!matching_has_name(s, d))
            continue;
        while (p.arrangement < ARRANGEMENT_COUNT &&
               !matching_has_shape(&f->value, d, p.arrangement))
            p.arrangement++;
        contrast c;
        if (p.arrangement == ARRANGEMENT_COUNT)
            continue;
        if (!blame_contrast(w, &p, &c))
            return false;
        if (!c.distance.agrees)
            blame_dump(w, &p, &c);
    }
    return job_tick(w->job, w->net->count);
}

static bool check_dumps(walk *w)
{
    bool sees_unfolded = pairing_sees_unfolded(w);
    for (dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        if (d->rescales && sees_unfolded && walk_is_open(w, d->rescales))
            walk_settle(w, d->rescales, VERDICT_IMPLIED);
        bool is_noisy = w->grade == GRADE_QUANTIZED && !d->is_whole;
        if (!d->partner && !d->rescales && !is_noisy && !check_named_dump(w, d))
            return false;
    }
    return true;
}

static bool clips_alone(const network *n, sp_value value)
{
    const vertex *v = &n->vertices[value];
    return v->is_activation && v->ends_function && v->node->kind == SP_NODE_CLIP &&
           v->node->inputs[0] == v->argument;
}

/* A ReLU and a ReLU6 agree on any input that takes no value past 6, and differ on others. */
static void check_clips(walk *w)
{
    const network *other = w->port->net;
    for (int i = 0; i < w->net->count; i++) {
        sp_value value = w->net->order[i];
        const finding *f = &w->findings[value];
        if (f->verdict != VERDICT_MATCHES || !clips_alone(w->net, value))
            continue;
        if (f->partner->partner != value || !clips_alone(other, f->partner->value))
            continue;
        const char *ours = mistakes_name_activation(w->net, value);
        const char *theirs = mistakes_name_activation(other, f->partner->value);
        bool are_relus = text_starts(text_of(ours), "relu") && text_starts(text_of(theirs), "relu");
        if (are_relus && strcmp(ours, theirs) != 0)
            causes_add(w->job, walk_blame(w, value)->causes, "activation",
                       "your model has %s here and the model has %s, although no value is above 6 "
                       "on this input",
                       theirs, ours);
    }
}

/* Returns the port's output that follows from `d` by nodes that change no number, or NULL. */
static dump *follow_to_output(const port *p, const dump *d)
{
    sp_value value = d->value;
    while (!p->net->vertices[value].is_output) {
        if (p->net->vertices[value].readers != 1)
            return NULL;
        value = p->net->vertices[value].last_reader;
        if (!vertex_only_moves(&p->net->vertices[value]))
            return NULL;
    }
    return p->by_value[value];
}

static const dump *find_spare_output(const port *p)
{
    for (const dump *d = p->dumps; d < p->dumps + p->count; d++)
        if (d->is_output && !d->pairs_with_output)
            return d;
    return NULL;
}

/* Our output must be the port's output, and not only a value on the way to it. */
static void check_output(walk *w, sp_value output)
{
    api_job *job = w->job;
    const port *p = w->port;
    const dump *partner = w->findings[output].partner, *spare = find_spare_output(p);
    if (!spare || (partner && (!p->net || follow_to_output(p, partner))))
        return;
    if (!partner && is_missing(&w->findings[output].value))
        return;
    if (!partner && p->net && !spare->partner && w->differences > 0)
        return;
    finding *f = walk_blame(w, output);
    f->distance.largest = NAN;
    f->counterpart = spare;
    if (partner) {
        const step *last = p->net->vertices[spare->value].step;
        causes_add(job, f->causes, "extra_layer",
                   "your model goes on after this layer, up to %s (%s)", last->op,
                   report_name(job, last));
    } else if (spare->partner) {
        causes_add(job, f->causes, "missing_layer",
                   "your output is that of %s, and lacks what follows it",
                   report_name(job, w->net->vertices[spare->partner].step));
    } else {
        f->remark = text_format(job->arena, "Your output has shape %s, where the model's has %s.",
                                tensor_shape_text(job, &spare->numbers.stored),
                                tensor_shape_text(job, &f->value));
    }
}

static void check_outputs(walk *w)
{
    const pipeline *p = w->net->e->p;
    for (int i = 0; i < p->output_count && w->port->net; i++) {
        const dump *partner = w->findings[p->outputs[i]->value].partner;
        dump *output = partner ? follow_to_output(w->port, partner) : NULL;
        if (output)
            output->pairs_with_output = output->is_covered = true;
    }
    for (int i = 0; i < (w->port->net ? p->output_count : 1); i++)
        check_output(w, p->outputs[i]->value);
}

static bool measure_drift(walk *w, sp_value output, const tensor *value, drift *out)
{
    const finding *f = &w->findings[output];
    reading ours, arranged;
    *out = (drift){f->partner};
    if (!f->partner || is_missing(value) || value->count != f->partner->numbers.stored.count)
        return true;
    if (!reading_open(w->job, value, w->net->vertices[output].scaling, &ours))
        return false;
    reading theirs = matching_read(f->partner, &ours);
    if (!reading_rearrange(w->job, &theirs, value, f->arrangement, &arranged))
        return false;
    for (int64_t i = 0; i < value->count && job_tick(w->job, 1); i++)
        out->largest_value = fmax(out->largest_value, fabsf(reading_at(&ours, i)));
    out->is_known = true;
    out->rms = ours.rms;
    allowance any = {.low = -INFINITY, .high = INFINITY};
    return reading_measure(w->job, &ours, &arranged, &any, &out->distance);
}

bool compare_network(walk *w, drift **drifts_out)
{
    api_job *job = w->job;
    const pipeline *p = w->net->e->p;
    double work_before = job->work;
    const tensor *values = network_run(w->net, false);
    if (!values || !ALLOCATE(job, *drifts_out, p->output_count))
        return false;
    double wanted = SEARCH_WORK + SEARCH_RUNS * (job->work - work_before);
    w->work_limit = job->work + fmin(wanted, (job->limits->max_work - job->work) / 2);
    if (!walk_to_end(w) || (!w->port->net && !check_dumps(w)))
        return false;
    if (w->port->net)
        check_clips(w);
    check_outputs(w);
    for (int i = 0; i < p->output_count; i++) {
        sp_value output = p->outputs[i]->value;
        if (!measure_drift(w, output, &values[output], &(*drifts_out)[i]))
            return false;
    }
    return true;
}
