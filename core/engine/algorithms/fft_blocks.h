/* Chooses the blocks of a convolution by FFT, and how many of them go into a tile. */
#ifndef SP_FFT_BLOCKS_H
#define SP_FFT_BLOCKS_H

#include "core/engine/tiling/plan.h"

/* The axes are those of a pass. A batch is the blocks that are transformed together. */
typedef struct sp_fft_blocks {
    int64_t size[SP_MAX_RANK];     /* of a block of input; powers of two */
    int64_t per_tile[SP_MAX_RANK]; /* blocks of one channel; together they fit a batch */
    int64_t channels;              /* in a batch: 1, or one for each lane */
    bool shares_filter;            /* all channels have the same filter, and so one spectrum */
    double cycles;                 /* for the whole op; INFINITY if no block suits it */
} sp_fft_blocks;

sp_fft_blocks sp_choose_fft_blocks(const sp_plan *plan);

#endif
