#include "api/ports/walk.h"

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

const tensor *walk_value(const walk *w, overlay trial, sp_value value)
{
    if (trial && trial[value])
        return trial[value];
    const vertex *v = &w->net->vertices[value];
    return v->varies ? &w->findings[value].value : &v->given;
}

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

void walk_rewind(walk *w, sp_value value)
{
    while (w->reached > 0 && w->net->order[w->reached - 1] >= value)
        w->reached--;
}

void walk_reopen(walk *w, sp_value value)
{
    finding *f = &w->findings[value];
    f->is_settled = false;
    f->stamp = 0;
    walk_rewind(w, value);
}

finding *walk_blame(walk *w, sp_value value)
{
    finding *f = &w->findings[value];
    w->differences += f->verdict != VERDICT_DIFFERS;
    f->verdict = VERDICT_DIFFERS;
    f->causes = f->causes ? f->causes : cJSON_CreateArray();
    return f;
}
