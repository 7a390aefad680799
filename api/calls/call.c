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
    for (int i = 0; i < c->op.rank; i++)
        taps *= (double)c->op.axes[i].kernel;
    return taps;
}
