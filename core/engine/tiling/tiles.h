/* Cuts a pass into tiles.  */
#ifndef SP_TILES_H
#define SP_TILES_H

#include "core/engine/tiling/plan.h"

/* How an algorithm wants its pass cut. In the arrays, 0 means 1. */
typedef struct sp_tiling {
    int64_t bytes;               /* the size that a tile's input and output should fit in */
    int64_t align[SP_TILE_AXES]; /* cuts fall on multiples of this */
    int64_t least[SP_TILE_AXES]; /* an axis is not cut finer than this */
    int64_t least_pixels;        /* a tile has at least this many outputs per channel */
    bool one_group;              /* a tile never spans groups, and may span part of one */
    bool peel_borders;    /* give the borders their own tiles, so the rest is read in place */
    bool ignores_threads; /* the result depends on the cuts, so they must not depend on the threads
                           */
    double work;          /* per output element, as for sp_plan_work() */
} sp_tiling;

/* Fills pass->cuts, reserves scratch for the largest patch and canvas, and adds the pass's work to
 * the plan's. */
void sp_cut(sp_plan *plan, sp_pass *pass, const sp_tiling *tiling);

/* Sets the tile's image, first and count. */
void sp_place_tile(sp_tile *tile, int64_t number);

/* Returns the offset of `count` x `size` more bytes of scratch. */
size_t sp_reserve(sp_pass *pass, int64_t count, int64_t size);

#endif
