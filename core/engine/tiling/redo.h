/* Leaves a single output of a pool to the reference, for values that the kernels cannot take. */
#ifndef SP_REDO_H
#define SP_REDO_H

#include "core/engine/tiling/patch.h"

/* `at` is z, y, x and the channel, within the tile. Writes the canvas, and the index if the op has
 * one. */
void sp_redo_output(const sp_tile *tile, const sp_view *canvas, const int64_t at[SP_MAX_RANK + 1]);

#endif
