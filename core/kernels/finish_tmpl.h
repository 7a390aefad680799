/* An epilogue over one contiguous run. */
#ifndef SP_FINISH_TMPL_H
#define SP_FINISH_TMPL_H

#include "core/kernels/vector.h"

INLINE vec finish_vector(const sp_epilogue *e, vec value, vec other)
{
    if (e->other)
        value = e->subtracts ? subtract(value, other) : add(value, other);
    return e->clips ? minimum(splat_scalar(e->high), maximum(splat_scalar(e->low), value)) : value;
}

static void finish(void *to, const void *from, int64_t count, const sp_epilogue *epilogue)
{
    const sp_epilogue e = *epilogue; /* a copy that no store can alias */
    const lane *in = from, *other = e.other ? e.other : from;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store((lane *)to + i, finish_vector(&e, load(in + i), load(other + i)));
    if (i == count)
        return;
    vec last = splat(0), last_other = last; /* in place, no element may be done twice */
    memcpy(&last, in + i, (size_t)(count - i) * sizeof(lane));
    memcpy(&last_other, other + i, (size_t)(count - i) * sizeof(lane));
    store_some((lane *)to + i, finish_vector(&e, last, last_other), count - i);
}

#endif
