/* Small groups of a quantized convolution, merged until their outputs fill a vector. */
#ifndef SP_QUANTIZED_GROUPS_H
#define SP_QUANTIZED_GROUPS_H

#include "core/engine/tiling/plan.h"

/* Replaces the plan's problem and the filter by those of fewer groups, if that is quicker. Weights
 * between channels of different old groups are the filter's zero point, and so add nothing. False
 * means out of memory, or stopped. */
bool sp_merge_groups(sp_plan *plan, sp_weights *weights);

#endif
