/* Chooses the algorithm of a plan. */
#ifndef SP_SELECT_H
#define SP_SELECT_H

#include "core/engine/tiling/plan.h"

/* The cheapest that applies, of those whose bit is set in `allowed`. NULL means the reference. */
const sp_algorithm *sp_select(const sp_plan *plan, const sp_weights *weights, unsigned allowed);

#endif
