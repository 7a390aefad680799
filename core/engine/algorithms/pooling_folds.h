/* Computes one tile of the pooling algorithm. */
#ifndef SP_POOLING_FOLDS_H
#define SP_POOLING_FOLDS_H

#include "core/engine/tiling/plan.h"

void sp_pool_tile(const sp_tile *tile);

#endif
