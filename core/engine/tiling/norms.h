/* An Lp pool is a sum between two element-wise steps: powers on its patch, and roots on its canvas.
 * For any other op these functions do nothing. */
#ifndef SP_NORMS_H
#define SP_NORMS_H

#include "core/engine/tiling/patch.h"
#include "core/engine/tiling/tiles.h"

/* Call before sp_cut(), once the tiling has its work. */
void sp_prepare_norm(const sp_plan *plan, sp_pass *pass, sp_tiling *tiling);

void sp_raise_patch(const sp_tile *tile, const sp_patch *patch);

/* Multiplies each sum by `scale`, and takes its root. */
void sp_root_canvas(const sp_tile *tile, const sp_view *canvas, double scale);

/* The same for sums that have been divided by the counts of divisors.h. */
void sp_root_pooled_canvas(const sp_tile *tile, const sp_view *canvas);

#endif
