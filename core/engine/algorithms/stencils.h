/* Direct convolution in lanes that are independent. The FFT and two-pass algorithms share its
 * parts. */
#ifndef SP_STENCILS_H
#define SP_STENCILS_H

#include "core/engine/tiling/patch.h"

/* The state of a pass. The FFT's own begins with one. */
typedef struct sp_stencil_state {
    const void *weights, *bias;
    const void *zeros; /* the bias of a long window's later parts */
    /* If a mask leaves taps out, these are the others. Each is then a column of its own. */
    int64_t (*taps)[SP_MAX_RANK];
    int64_t tap_count;
} sp_stencil_state;

/* Reserves scratch memory and packs the filter. Call it after sp_cut(). */
bool sp_stencil_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights);

/* Computes `out`, which is part of the canvas, from `in`, which is the matching part of
 * sp_patch_by_output(). They begin at `channel` of the output. `clip` is as in sp_stencil. */
void sp_stencil_compute(const sp_tile *tile, const sp_patch *patch, const sp_view *in,
                        const sp_view *out, int64_t channel, const sp_epilogue *clip);

/* Applies the stencil to rows of `width` cells, which is at least the pass's min_width. It sets the
 * sweep's grids and cells. A `mask` is laid out like `in`. */
void sp_stencil_sweep(const sp_tile *tile, sp_stencil *stencil, sp_grid in, sp_grid out,
                      int64_t width, const char *mask);

/* The cost of the direct method, as for sp_algorithm. */
double sp_stencil_cost(const sp_plan *plan);

#endif
