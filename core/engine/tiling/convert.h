/* Converts arrays between a plan's lanes and narrower types, until the meter stops. */
#ifndef SP_CONVERT_H
#define SP_CONVERT_H

#include "core/engine/tiling/plan.h"

/* `type` is SP_FLOAT16, SP_BFLOAT16 or SP_UINT8. */
void sp_widen_to_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *lanes,
                       const void *from, int64_t count);
void sp_narrow_lanes(sp_meter *meter, const sp_plan *plan, sp_dtype type, void *to,
                     const void *lanes, int64_t count);

/* Applies the problem's rounding, from lanes to lanes; `to` may be `from`. */
void sp_round_lanes(sp_meter *meter, const sp_plan *plan, void *to, const void *from,
                    int64_t count);

#endif
