/* Calls the kernels that take an sp_sweep, on so few outputs and taps at a time that the tile's
 * meter can stop them. Where the outputs are cut changes no result. */
#ifndef SP_SWEEPS_H
#define SP_SWEEPS_H

#include "core/engine/tiling/totals.h"

enum {
    /* A pool folds up to three axes in turn, and their errors add up. */
    SP_LONGEST_FOLD = 256,
    /* These two kernels cannot take a window in parts. */
    SP_LONGEST_SLIDE = 1 << 10,
    SP_LONGEST_SCAN = 1 << 18,
};

/* A fold of more than SP_LONGEST_FOLD offsets, or a stencil of more than SP_LONGEST_SUM taps, needs
 * sp_reserve_totals(). Such a stencil also needs `zeros`, as many as it has biases. */
void sp_run_fold(const sp_tile *tile, const sp_fold *fold);
void sp_run_stencil(const sp_tile *tile, const sp_stencil *stencil, const void *zeros);

void sp_run_slide(const sp_tile *tile, const sp_fold *fold);
void sp_run_scan(const sp_tile *tile, const sp_scan *whole);

#endif
