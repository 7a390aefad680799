#include "core/engine/tiling/convert.h"

#include "core/base/arith.h"

void sp_widen_to_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *lanes,
                       const void *from, int64_t count)
{
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch) {
        void *to = (char *)lanes + done * plan->lane_size;
        if (type == SP_UINT8)
            plan->kernels->from_bytes(to, (const uint8_t *)from + done, batch);
        else
            plan->kernels->from_half(to, (const uint16_t *)from + done, batch);
    }
}

void sp_narrow_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *to,
                     const void *lanes, int64_t count)
{
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch) {
        const void *from = (const char *)lanes + done * plan->lane_size;
        if (type == SP_UINT8)
            plan->kernels->to_bytes((uint8_t *)to + done, from, batch);
        else
            plan->kernels->to_half((uint16_t *)to + done, from, batch);
    }
}

void sp_round_to_half(sp_meter *meter, const sp_plan *plan, void *to, const void *from,
                      int64_t count)
{
    enum { AT_ONCE = 1024 };
    uint16_t halves[AT_ONCE];
    for (int64_t done = 0; done < count && sp_spend(meter, 2 * AT_ONCE); done += AT_ONCE) {
        int64_t batch = sp_min(count - done, AT_ONCE), offset = done * plan->lane_size;
        plan->kernels->to_half(halves, (const char *)from + offset, batch);
        plan->kernels->from_half((char *)to + offset, halves, batch);
    }
}
