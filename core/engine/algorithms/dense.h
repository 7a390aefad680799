/* Direct convolution with vectors along the output channels. Winograd, dots and planes share its
 * parts. */
#ifndef SP_DENSE_H
#define SP_DENSE_H

#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/patch.h"

/* Up to sp_kernels.panel output channels of one group, whose weights lie together. */
typedef struct sp_panel {
    int64_t channels;
    int64_t width; /* channels, rounded up to whole vectors */
    int64_t place; /* the sum of the widths of all panels before it */
} sp_panel;

sp_panel sp_panel_at(const sp_plan *plan, int64_t group, int64_t first_channel);

/* The state of a pass. Winograd's own begins with one. */
typedef struct sp_dense_state {
    const void *weights, *bias;
    bool skips_padded_taps[2];                 /* along z and y */
    size_t pixels_in, pixels_out, run_weights; /* offsets into scratch memory */
} sp_dense_state;

/* Packs the pass's filter unless it has one already, and then its bias. */
typedef bool sp_packer(sp_plan *plan, sp_pass *pass, const sp_weights *weights);

/* Packs the filter as [panel][tap][input channel][width], and the bias as [panel][width]. */
sp_packer sp_dense_pack;

/* Packs the filter alone, with each output channel's weights together. `order` says whether its
 * input channels come before its taps or after them. */
bool sp_pack_by_output(sp_plan *plan, sp_pass *pass, const sp_weights *weights, sp_layout order);

/* As in sp_algorithm. */
bool sp_takes_any_epilogue(const sp_tile *tile, const sp_epilogue *epilogue);

/* Takes the packed filter and bias from the pass of `owner` that has the same taps. */
void sp_dense_share(const sp_plan *plan, sp_pass *pass, const sp_plan *owner);

/* The cost of the direct method, as for sp_algorithm. */
double sp_dense_cost(const sp_plan *plan);

/* Offsets of some of a tile's outputs, in its patch and on its canvas. */
typedef struct sp_pixels {
    int64_t *in, *out, count;
    sp_range taps[2]; /* those along z and y that they need */
} sp_pixels;

/* Call after sp_cut(). */
void sp_dense_reserve(const sp_plan *plan, sp_pass *pass);

sp_pixels sp_pixels_empty(const sp_tile *tile);

/* Adds rows x cells outputs from `corner` (z, y, x) on. */
void sp_pixels_add(sp_pixels *pixels, const sp_patch *patch, const sp_view *canvas,
                   const int64_t corner[SP_MAX_RANK], int64_t rows, int64_t cells);

/* A kernel that takes an sp_product, and the runs that it accepts. */
typedef struct sp_product_method {
    void (*kernel)(const sp_product *product);
    int64_t longest_sum; /* in products for each output */
    int64_t least_run;
    bool joins_taps; /* a row of taps that lie end to end may be one run */
} sp_product_method;

/* Computes some channels of the pixels. `product` gives their number, output, weights and bias. */
void sp_dense_multiply(const sp_tile *tile, const sp_patch *patch, const sp_pixels *pixels,
                       const sp_product_method *method, sp_product product);

typedef void sp_pixel_function(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                               const sp_pixels *pixels);

sp_pixel_function sp_dense_compute;

/* Cuts the pass, reserves its scratch, and packs its filter or shares that of its owner. */
bool sp_dense_prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights, sp_packer *pack);

/* Runs a tile, grouping outputs by their taps. */
void sp_dense_visit(const sp_tile *tile, sp_pixel_function *compute);

#endif
