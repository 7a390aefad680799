#include "api/ports/walk.h"

#include "api/ports/matching.h"
#include "api/ports/mistakes.h"
#include "api/request/arguments.h"

#include <math.h>

bool walk_begin(const network *net, port *p, const field *tolerance, walk *w)
{
    sp_scalar given = {0};
    if (!read_number(net->job, tolerance, SP_FLOAT64, &given))
        return false;
    if (given.f < 0 || !isfinite(given.f))
        return refuse_value(net->job, tolerance, "finite and at least 0");
    *w =
        (walk){net->job, net, p, tolerance, given.f, net->grade > p->grade ? net->grade : p->grade};
    if (!ALLOCATE(w->job, w->findings, net->vertex_count))
        return false;
    if (!ALLOCATE(w->job, w->listed, net->vertex_count))
        return false;
    for (sp_value value = 1; value < net->vertex_count; value++)
        w->findings[value].verdict = VERDICT_NOT_COMPARED;
    return true;
}

bool walk_may_search(walk *w)
{
    w->was_cut_short |= w->job->work > w->work_limit;
    return !w->was_cut_short;
}

/* ---- Computing ---- */

const tensor *walk_value(const walk *w, overlay trial, sp_value value)
{
    if (trial && trial[value])
        return trial[value];
    const vertex *v = &w->net->vertices[value];
    return v->varies ? &w->findings[value].value : &v->given;
}

run_status walk_compute(const walk *w, overlay trial, sp_value value, const variation *how,
                        tensor *out)
{
    attempt a;
    *out = (tensor){0};
    if (!attempt_begin(w, trial, value, how, &a))
        return RUN_FAILS;
    run_status status = how->mistake ? how->mistake->make(&a, how->variant) : attempt_run(&a);
    if (status == RUN_DONE)
        *out = a.result;
    return status;
}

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

/* ---- Settling ---- */

/* Operands come before their readers, so one pass backwards reaches them all. */
int walk_list_open(walk *w, sp_value value)
{
    int count = 0, waiting = 1;
    w->findings[value].is_reached = true;
    for (; waiting > 0; value--) {
        const vertex *v = &w->net->vertices[value];
        if (!w->findings[value].is_reached)
            continue;
        waiting--;
        w->findings[value].is_reached = false;
        w->listed[count++] = value;
        for (int i = 0; i < vertex_input_count(v); i++) {
            finding *operand = &w->findings[v->node->inputs[i]];
            if (!walk_is_open(w, v->node->inputs[i]) || operand->is_reached)
                continue;
            operand->is_reached = true;
            waiting++;
        }
    }
    return count;
}

void walk_settle(walk *w, sp_value value, verdict given)
{
    for (int i = walk_list_open(w, value) - 1; i >= 0; i--) {
        finding *f = &w->findings[w->listed[i]];
        f->is_settled = true;
        if (f->verdict != VERDICT_DIFFERS)
            f->verdict = given;
    }
}

static void rewind_to(walk *w, sp_value value)
{
    while (w->reached > 0 && w->net->order[w->reached - 1] >= value)
        w->reached--;
}

void walk_reopen(walk *w, sp_value value)
{
    finding *f = &w->findings[value];
    f->is_settled = false;
    f->stamp = 0;
    rewind_to(w, value);
}

finding *walk_blame(walk *w, sp_value value)
{
    finding *f = &w->findings[value];
    w->differences += f->verdict != VERDICT_DIFFERS;
    f->verdict = VERDICT_DIFFERS;
    f->causes = f->causes ? f->causes : cJSON_CreateArray();
    return f;
}

bool walk_adopt(walk *w, sp_value value, dump *d, arrangement a, verdict before)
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
    rewind_to(w, value + 1);
    return true;
}

/* ---- Advancing ---- */

static bool accept(walk *w, sp_value value, const match *m)
{
    finding *f = &w->findings[value];
    if (!walk_adopt(w, value, m->dump, m->arrangement,
                    m->is_close ? VERDICT_IMPLIED : VERDICT_QUANTIZED))
        return false;
    if (f->verdict == VERDICT_DIFFERS)
        return true;
    f->verdict = m->is_close ? VERDICT_MATCHES : VERDICT_QUANTIZED;
    f->distance = m->distance;
    return true;
}

/* A convolution that agrees but for its batch norm shows that its input was right. */
static void accept_input(walk *w, sp_value value, dump *d)
{
    sp_value input = w->net->vertices[value].node->inputs[0];
    d->rescales = value;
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
        return walk_adopt(w, value, d, AS_OURS, VERDICT_NOT_COMPARED);
    }
    return job_tick(w->job, w->port->count);
}

bool walk_advance(walk *w)
{
    sp_value value = w->net->order[w->reached++];
    const vertex *v = &w->net->vertices[value];
    finding *f = &w->findings[value];
    if (f->is_settled || !follow_operands(w, value))
        return job_tick(w->job, 1 + vertex_input_count(v));
    release(w, value);
    f->stamp = ++w->clock;
    f->tried_depth = 0;
    run_status status = walk_compute(w, NULL, value, &f->variation, &f->value);
    if (status == RUN_MISFITS && f->variation.mistake)
        status = walk_compute(w, NULL, value, &(variation){0}, &f->value);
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
