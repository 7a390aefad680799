/* Loads a plan's filter and bias. Failure means that memory ran out or the plan's meter stopped. */
#ifndef SP_WEIGHTS_H
#define SP_WEIGHTS_H

#include "core/engine/tiling/plan.h"

/* A copy of `count` elements that lives as long as the plan, or of zeros if `values` is NULL. */
const void *sp_plan_copy(sp_plan *plan, sp_dtype dtype, const void *values, int64_t count);

/* Converts the filter and bias to the plan's lanes, and notes what their values allow. */
bool sp_load_weights(sp_plan *plan, const void *filter, const void *bias, sp_weights *weights_out);

#endif
