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

/* The most taps of a scan: the winner's number must fit in one lane. */
static inline int64_t sp_longest_scan(const sp_plan *plan)
{
    return plan->lane_size >= 4 ? SP_LONGEST_SCAN : (1 << (8 * plan->lane_size)) - 1;
}

void sp_run_scan(const sp_tile *tile, const sp_scan *whole);

/* Element `at` of a scan's winners, whose lanes have `size` bytes. */
static inline uint64_t sp_winning_tap(const void *winners, int64_t at, int size)
{
    return size == 4   ? ((const uint32_t *)winners)[at]
           : size == 1 ? ((const uint8_t *)winners)[at]
           : size == 2 ? ((const uint16_t *)winners)[at]
                       : ((const uint64_t *)winners)[at];
}

#endif
