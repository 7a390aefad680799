#include "core/engine/tiling/convert.h"

#include "core/kernels/formats.h"

void sp_widen_to_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *lanes,
                       const void *from, int64_t count)
{
    int64_t size = (int64_t)sp_dtype_size(type);
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch)
        sp_widen(plan->kernels, type, (char *)lanes + done * plan->lane_size,
                 (const char *)from + done * size, batch);
}

void sp_narrow_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *to,
                     const void *lanes, int64_t count)
{
    int64_t size = (int64_t)sp_dtype_size(type);
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch)
        sp_shorten(plan->kernels, type, (char *)to + done * size,
                   (const char *)lanes + done * plan->lane_size, batch);
}

void sp_round_lanes(sp_meter *meter, const sp_plan *plan, void *to, const void *from, int64_t count)
{
    int64_t size = plan->lane_size;
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch)
        sp_round(plan->kernels, size, plan->problem.rounding, (char *)to + done * size,
                 (const char *)from + done * size, batch);
}
