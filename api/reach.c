#include "reach.h"

#include "call.h"

#include <math.h>

reach reach_through(reach r, const call *c, int axis)
{
    const sp_extent *e = &c->geometry.axes[axis];
    double stride = (double)c->op.axes[axis].stride, more = (double)(e->effective_kernel - 1),
           before = (double)e->before;
    if (c->op.kind != SP_CONV_TRANSPOSE)
        return (reach){r.size + more * r.stride, r.stride * stride, r.offset - before * r.stride};
    r.stride /= stride;
    return (reach){r.size + more * r.stride, r.stride, r.offset + (before - more) * r.stride};
}

reach reach_union(reach a, reach b)
{
    double offset = fmin(a.offset, b.offset);
    return (reach){fmax(a.offset + a.size, b.offset + b.size) - offset, a.stride, offset};
}
