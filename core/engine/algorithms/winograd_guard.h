/* Winograd's rounding errors scale with the largest input that a block reads, while the accuracy
 * promise scales with the largest in each output's own window. The guard compares the two for every
 * block, and leaves the block to the direct method if they are too far apart. NaN, infinity and the
 * edge of an all-zero region always are. */
#ifndef SP_WINOGRAD_GUARD_H
#define SP_WINOGRAD_GUARD_H

#include "core/engine/algorithms/winograd_form.h"

typedef struct sp_block_lists {
    sp_corner *corners; /* of the blocks that passed the guard */
    int64_t count;
    sp_pixels direct; /* the outputs of the others */
} sp_block_lists;

/* Reserves scratch memory. Call it after sp_cut(). */
void sp_guard_reserve(const sp_plan *plan, sp_pass *pass, int64_t blocks);

sp_block_lists sp_sort_blocks(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas);

/* How many outputs the block at `corner` has along the axis. */
static inline int64_t sp_block_size(const sp_tile *tile, sp_corner corner, int axis)
{
    int64_t left = tile->count[axis] - corner.at[axis], whole = tile->pass->block[axis];
    return left < whole ? left : whole;
}

#endif
