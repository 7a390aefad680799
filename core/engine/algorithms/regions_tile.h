/* The two ways in which the regions algorithm computes a tile, and what they share. */
#ifndef SP_REGIONS_TILE_H
#define SP_REGIONS_TILE_H

#include "core/engine/tiling/patch.h"

typedef struct sp_regions_state {
    bool by_rows;
    /* Offsets into scratch memory. Those that a way does not use are 0. */
    size_t columns;                /* the windows along x */
    size_t ones, winners, indices; /* by cells */
    size_t folded;                 /* by rows */
} sp_regions_state;

typedef struct sp_region_tile {
    const sp_tile *tile;
    const sp_regions_state *state;
    sp_view patch, canvas, output;
    int64_t *offsets;
    /* Windows count from the patch's corner, which has this index in the tile's first channel. */
    int64_t corner_index;
    const sp_cells *columns;
} sp_region_tile;

/* One row of a tile's outputs, and its windows along z and y. */
typedef struct sp_region_row {
    int64_t z, y;
    sp_cells depth, height;
} sp_region_row;

/* The sums of an Lp pool are not divided, since its windows here have no ignored cells. */
static inline bool sp_averages(const sp_problem *problem)
{
    return problem->kind->reduction == SP_WINDOW_SUM && !problem->kind->takes_norm;
}

/* With vectors along the channels: one window at a time. */
void sp_reserve_for_cells(const sp_plan *plan, sp_pass *pass);
void sp_fold_cells(const sp_region_tile *t, const sp_region_row *row);

/* With vectors along x: the windows' rows are folded into one, and that is folded in runs.
 * Unless the pass is planar, the rows interleave a few channels. */
void sp_reserve_for_rows(const sp_plan *plan, sp_pass *pass);
void sp_fold_rows(const sp_region_tile *t, const sp_region_row *row);

#endif
