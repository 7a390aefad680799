#include "api/ports/advance.h"

#include "api/ports/attempt.h"
#include "api/ports/matching.h"

#include <math.h>

/* Works out the depth, and returns whether an operand has changed since the value was computed. */
static bool follow_operands(walk *w, sp_value value)
{
    const vertex *v = &w->net->vertices[value];
    finding *f = &w->findings[value];
    bool is_stale = f->stamp == 0;
    f->depth = 0;
    f->head = SP_NO_VALUE;
    f->inherited = 0;
    for (int i = 0; i < vertex_input_count(v); i++) {
        const finding *operand = &w->findings[v->node->inputs[i]];
        is_stale |= operand->stamp > f->stamp;
        if (!walk_is_open(w, v->node->inputs[i]))
            continue;
        f->inherited = fmax(f->inherited, fmax(operand->rms, operand->inherited));
        if (operand->depth > f->depth) {
            f->depth = operand->depth;
            f->head = operand->head;
        }
    }
    if (vertex_mixes(v)) {
        f->depth++;
        f->head = value;
    }
    if (!v->is_activation && !(v->node && v->node->kind == SP_NODE_SOFTMAX))
        f->inherited = 0;
    return is_stale;
}

/* Gives back the value's memory, unless it is that of an input or of a dump. */
static void release(walk *w, sp_value value)
{
    const finding *f = &w->findings[value];
    bool is_shared = f->partner && f->value.data == f->partner->numbers.values;
    if (f->value.data && w->net->vertices[value].node && !is_shared && !f->variation.mistake)
        arena_free(w->job->arena, (void *)f->value.data);
}

bool advance_adopt(walk *w, sp_value value, dump *d, arrangement a, verdict before)
{
    finding *f = &w->findings[value];
    tensor adopted;
    if (!matching_convert(w, value, &f->value, d, a, &adopted))
        return false;
    release(w, value);
    f->value = adopted;
    f->stamp = ++w->clock;
    f->partner = d;
    f->arrangement = a;
    f->counterpart = f->counterpart ? f->counterpart : d;
    d->pairs_with_output |= w->net->vertices[value].is_output;
    d->partner = d->partner ? d->partner : value;
    port_cover(w->port, d);
    walk_settle(w, value, before);
    walk_rewind(w, value + 1);
    return true;
}

static bool accept(walk *w, sp_value value, const match *m)
{
    finding *f = &w->findings[value];
    if (!advance_adopt(w, value, m->dump, m->arrangement,
                       m->is_close ? VERDICT_IMPLIED : VERDICT_QUANTIZED))
        return false;
    if (f->verdict == VERDICT_DIFFERS)
        return true;
    f->verdict = m->is_close ? VERDICT_MATCHES : VERDICT_QUANTIZED;
    f->distance = m->distance;
    return true;
}

/* A convolution that agrees but for its batch norm shows that its input was right, but for a
 * scale. That is used only where the dumps show nothing better. */
static void accept_input(walk *w, sp_value value, dump *d)
{
    sp_value input = w->net->vertices[value].node->inputs[0];
    d->rescales = value;
    if (w->sees_norms)
        return;
    if (walk_is_open(w, input))
        walk_settle(w, input, VERDICT_IMPLIED);
    w->findings[value].depth = 1;
}

/* The layers after one that cannot run go on from the dump that has its name. */
static bool skip(walk *w, sp_value value)
{
    const vertex *v = &w->net->vertices[value];
    for (dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        if (d->partner || v->step->value != value || !matching_has_name(v->step, d))
            continue;
        w->findings[value].value = d->numbers.stored;
        w->findings[value].value.data = NULL;
        return advance_adopt(w, value, d, AS_OURS, VERDICT_NOT_COMPARED);
    }
    return job_tick(w->job, w->port->count);
}

bool advance_once(walk *w)
{
    sp_value value = w->net->order[w->reached++];
    const vertex *v = &w->net->vertices[value];
    finding *f = &w->findings[value];
    if (f->is_settled || !follow_operands(w, value))
        return job_tick(w->job, 1 + vertex_input_count(v));
    release(w, value);
    f->stamp = ++w->clock;
    f->tried_depth = 0;
    run_status status = attempt_compute(w, NULL, value, &f->variation, &f->value);
    if (status == RUN_MISFITS && f->variation.mistake)
        status = attempt_compute(w, NULL, value, &(variation){0}, &f->value);
    if (status != RUN_DONE)
        return status == RUN_MISFITS && (v->node->kind != SP_NODE_OPAQUE || skip(w, value));

    reading ours;
    match m;
    if (!reading_open(w->job, &f->value, v->scaling, &ours))
        return false;
    f->rms = ours.rms;
    if (!matching_find(w, value, &ours, &m))
        return false;
    reading_close(w->job, &ours);
    if (m.unfolded)
        accept_input(w, value, m.unfolded);
    return !m.dump || accept(w, value, &m);
}
