#include "api/calls/call.h"

const char *call_argument_name(const call *c, role r)
{
    if (c->args[r])
        return c->args[r]->name;
    return c->parameters[r] ? c->parameters[r]->name : NULL;
}

double call_taps(const call *c)
{
    int64_t channels = c->op.channels / c->geometry.groups;
    double taps = (double)channels;
    for (int i = 0; i < c->op.rank; i++) {
        if (c->info->family & ADAPTIVE_POOLS)
            taps *= (double)c->geometry.axes[i].effective_kernel;
        else if (c->info->family == UNPOOL) /* Every index of a channel may name the same cell. */
            taps *= (double)c->op.axes[i].input;
        else
            taps *= (double)c->op.axes[i].kernel;
    }
    return taps;
}

bool call_supply_filter(call *c, const tensor *t)
{
    struct {
        field field;
        tensor tensor;
    } * made;
    if (!ALLOCATE(c->job, made, 1))
        return false;
    made->tensor = c->filter = *t;
    made->field = (field){.name = t->name, .binary = &made->tensor};
    c->args[ROLE_FILTER] = &made->field;
    return true;
}
