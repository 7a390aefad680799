#include "api/calls/call.h"

const char *call_argument_name(const call *c, role r)
{
    return c->args[r] ? c->args[r]->name : dialect_argument_name(c->dialect, c->info, r);
}

double call_taps(const call *c)
{
    int64_t channels = c->op.channels / c->geometry.groups;
    double taps = (double)channels;
    for (int i = 0; i < c->op.rank; i++)
        taps *= (double)c->op.axes[i].kernel;
    return taps;
}
