/* Folds the windows of one tile of the pooling algorithm. */
#ifndef SP_POOLING_FOLDS_H
#define SP_POOLING_FOLDS_H

#include "core/engine/tiling/patch.h"

void sp_pool_patch(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas);

#endif
