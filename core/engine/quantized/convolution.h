/* What the dense and the depthwise algorithm for quantized convolutions share.
 *
 * The kernels multiply inputs as they are stored, or with their sign bit inverted, by weights less
 * their zero point. What the input's zero point adds to a sum is taken from its start. */
#ifndef SP_QUANTIZED_CONVOLUTION_H
#define SP_QUANTIZED_CONVOLUTION_H

#include "core/engine/quantized/stage.h"
#include "core/engine/tiling/patch.h"

enum {
    SP_STRIP_ROWS = 48,      /* of sums at a time; a multiple of the kernels' register blocks */
    SP_MOST_WIDE_TERMS = 256 /* products of an int16 and a weight that an int32 can hold */
};

/* A pass's filter. It suits any size of input. */
typedef struct sp_packed_filter {
    int terms;          /* in a step */
    bool flips;         /* the input's sign bits must be inverted */
    int32_t zero_point; /* of the input, as the kernel then sees it */
    int64_t steps;
    int32_t *weights, *start;
    const sp_stage *stage;
} sp_packed_filter;

/* The state of a pass. Each algorithm's own begins with one. */
typedef struct sp_convolution_state {
    sp_packed_filter filter;
    size_t words, pixels_in, pixels_out, sums, totals; /* offsets into scratch memory */
} sp_convolution_state;

/* Sets the terms, flips and zero point of the pass's filter. For a resized plan it sets the whole
 * filter. */
void sp_choose_steps(const sp_plan *plan, sp_pass *pass);

/* The op's stride along one axis of its passes. A line's own depends on the input's size. */
int64_t sp_stride_of_line(const sp_plan *plan, int axis);

/* Gives the pass its stage, and weights of 0 for `rows` x its steps. */
bool sp_begin_packing(sp_plan *plan, sp_pass *pass, sp_columns columns, int rows,
                      bool needs_totals);

/* Packs one term of `count` columns from `column` on. `weight` is the filter's index of the first,
 * and the others lie `step` apart. */
typedef struct sp_term_place {
    int64_t weight, step, column, count;
    int32_t *packed;
    int term;
    bool is_whole_step; /* as in sp_term_weights */
    bool is_repeated;   /* another row has the same weights, which have been counted there */
} sp_term_place;

bool sp_pack_term(sp_plan *plan, const sp_pass *pass, const void *filter, sp_term_place place);

/* Works out the start of each sum. */
bool sp_end_packing(sp_plan *plan, sp_pass *pass);

/* Call after sp_cut(). A pixel of the kernel has `rows` rows of sums. */
void sp_reserve_convolution(const sp_plan *plan, sp_pass *pass, int64_t pixels, int rows);

/* Opens the tile's patch. A copy is put in the form of the steps. Only bytes that are read in place
 * may be left for the kernel to flip, and `flips_out` says whether they are. */
sp_patch sp_open_steps(const sp_tile *tile, bool *flips_out);

/* Sums one strip with `kernel` and stores its outputs. Totals are summed in parts of at most
 * `most_steps`. The caller sets what tells one strip from another, and this sets the rest. */
void sp_compute_strip(const sp_tile *tile, sp_sum_kernel *kernel, sp_integer_sums *sums,
                      int64_t most_steps, sp_strip *strip);

#endif
