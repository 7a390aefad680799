/* The inner loops, compiled once per element type and instruction set. They know nothing of
 * padding, layouts or threads, and never touch memory outside what their arguments describe.
 * All distances are in elements. */
#ifndef SP_KERNELS_H
#define SP_KERNELS_H

#include "samepad/plan.h"

/* One axis of a strided copy. */
typedef struct sp_span {
    int64_t count, to, from;
} sp_span;

/* Where a rows x cells x length block lies; its last axis is contiguous. */
typedef struct sp_grid {
    void *data;
    int64_t row, cell;
} sp_grid;

/* Each element of `out` is made from the elements at `offsets` from its place in `in`. */
typedef struct sp_sweep {
    sp_grid in, out;
    int64_t rows, cells, length; /* length is at least one vector */
    const int64_t *offsets;
    int64_t count;
    const void *mask; /* laid out like `in`: all ones where a cell counts; NULL if all do */
    sp_scalar start;  /* the result before any tap */
} sp_sweep;

typedef enum sp_fold_op { SP_FOLD_SUM, SP_FOLD_MAX, SP_FOLD_MAX_OR_NAN, SP_FOLD_MIN } sp_fold_op;

/* An unweighted window. */
typedef struct sp_fold {
    sp_sweep sweep;
    sp_fold_op op;
    /* Sums: if set, row r is divided by row_divisors[r] x the one row of `divisors`. */
    const void *row_divisors;
    sp_grid divisors;
    bool three_columns; /* an output also folds the offsets from the next two cells */
    /* For the rows of a slide, and the cells with three_columns. The first `omitted` are padding
     * that `in` does not hold, the next `stored` are in it, and the rest are padding again. */
    int64_t omitted, stored;
    int64_t spacing; /* of a slide: the input's rows from one output to the next */
} sp_fold;

/* Tap t of output j reads cell j x per_output + t x per_tap. `omitted` and `stored` are as in
 * sp_fold. */
typedef struct sp_window_axis {
    int64_t outputs, taps, per_output, per_tap, omitted, stored;
} sp_window_axis;

/* A small unweighted window over one plane, whose rows are contiguous cells of `cell` lanes. */
typedef struct sp_row_fold {
    sp_fold_op op;
    sp_scalar start;
    sp_grid in, out;
    sp_window_axis y, x;
    int64_t layers, layer_step; /* the taps along z */
    int64_t cell;
    /* Padded rows of input that hold `start`, each followed by two more vectors. */
    sp_grid buffer;
    int64_t buffer_rows;
    /* A sum is divided by its row's x its element's. A spare vector follows `divisors`. */
    const void *row_divisors, *divisors;
} sp_row_fold;

enum { SP_BAND_ROWS = 8, SP_TALLEST_BAND_FILTER = 7 };

/* A convolution of one plane, with at least SP_BAND_ROWS rows of a vector's outputs. Its steps are
 * 1, it is at least 2 taps tall, and a row of `in` is longer than its padding. */
typedef struct sp_band_filter {
    sp_grid in, out;
    sp_window_axis y, x;
    sp_grid spare; /* three padded rows, of which the first holds zeros */
    const void *weights, *bias;
} sp_band_filter;

/* Folds along a row: output i of each row is made from the cells runs[i]. */
typedef struct sp_runs {
    sp_fold_op op;
    sp_grid in, out; /* only contiguous cells of `in` are folded in vectors */
    int64_t rows, count;
    const sp_cells *runs;
    sp_scalar start;
    double height; /* unless it is 0, a sum is divided by this x the length of its run */
} sp_runs;

typedef enum sp_stencil_op { SP_MULTIPLY_ADD, SP_ADD_MAX, SP_SUBTRACT_MIN } sp_stencil_op;

/* A weighted window in which every lane is on its own. Each offset is the top of a column of
 * `height` taps, `tap_row` apart. */
typedef struct sp_stencil {
    sp_sweep sweep;
    sp_stencil_op op;
    int64_t height, tap_row;
    const void *weights; /* [column][height][weight_step] */
    const void *bias;    /* like one tap's weights; multiply-add only */
    int64_t weight_step; /* 1: one weight for all lanes; else a weight per element of `length` */
    const sp_epilogue *clip; /* multiply-add only; it may be NULL, and has no `other` */
} sp_stencil;

/* A maximum that visits the taps in order, for rules and results that depend on the order. */
typedef struct sp_scan {
    sp_sweep sweep;
    sp_nan_rule rule;
    sp_grid winners; /* unsigned lanes: the winning tap's number from 1, or 0 for no tap */
} sp_scan;

/* outputs[pixel][channel] = bias[channel] + the sum over k of input[pixel][k] x
 * weights[k][channel], for one panel of channels. A pixel's inputs are `runs` runs of `run_length`
 * elements. */
typedef struct sp_product {
    const void *in;
    void *out;
    const int64_t *pixel_in, *pixel_out, *run_offsets;
    const int64_t *run_weights; /* the row of weights at which each run starts */
    int64_t pixels, runs, run_length;
    int64_t channels;           /* at most sp_kernels.panel */
    const void *weights, *bias; /* rows are `channels` rounded up to whole vectors */
    /* For `product` only. The epilogue may be NULL, and its `other` is laid out like `out`. */
    const sp_epilogue *epilogue;
    int64_t next_panel; /* from `weights` to those that it should prefetch, or 0 */
    /* For multiply_points only. */
    bool prefetches_next; /* the next product's weights follow these, and are not in cache */
    int64_t weight_step;  /* between the channels of `weights`; dots only */
} sp_product;

enum { SP_DOT_CHANNELS = 3 };

/* The same product for whole vectors of pixels, into a plane for each output channel. A vector's
 * terms lie at `offsets` from its place in `in`. */
typedef struct sp_plane_product {
    const void *in;
    void *out;
    const int64_t *vector_in, *vector_out, *offsets;
    int64_t vectors, terms, channels, out_step;
    const void *weights, *bias; /* [channel][term] and [channel] */
} sp_plane_product;

/* Winograd F(4x4, 3x3) turns a block of 6x6 inputs into 36 points, and those into 4x4 outputs.
 * F(4, 3) does the same to a single row. */
enum {
    SP_PIECE_TAPS = 3,
    SP_BLOCK_IN = 6,
    SP_BLOCK_OUT = 4,
    SP_POINTS = SP_BLOCK_IN * SP_BLOCK_IN,
    SP_PART_LENGTH = 16
};

typedef struct sp_transform {
    sp_grid block;
    float *points;
    int64_t point_step, channels;
    bool is_row;
    int64_t rows, cells; /* how many of the taps or outputs exist; other taps are 0 */
    /* For outputs only. The epilogue may be NULL, and its `other` is laid out like the block. */
    const float *bias;
    const sp_epilogue *epilogue;
} sp_transform;

/* Multiplies the points of some blocks by those of a filter, which it makes as it goes. */
typedef struct sp_tap_product {
    sp_transform taps;    /* [input channel][width] for each tap; it has no points */
    int64_t depth, width; /* at most SP_PART_LENGTH input channels, and whole vectors */
    int64_t next_taps;    /* from the taps to those that it should prefetch, or 0 */
    sp_grid in, out;      /* a row for each point, and a cell for each block */
    int64_t blocks;
    bool accumulates; /* the result is added to what `out` holds */
} sp_tap_product;

/* One stage of an FFT by decimation in frequency. It splits each run of radix x length x inner
 * points into `radix` runs, whose transforms are independent. */
typedef struct sp_fft_stage {
    int64_t radix;         /* 2 or 4 */
    int64_t length;        /* along the stage's axis, of each new run */
    int64_t inner;         /* points between neighbours along that axis */
    const float *twiddles; /* [length][radix - 1][real, imaginary] */
} sp_fft_stage;

/* A row of one block. An FFT takes twice as many blocks as there are lanes: the first half are the
 * real parts of its points, and the second half the imaginary ones. */
typedef struct sp_lane_row {
    float *cells;
    int64_t count;
    float bias; /* added to an output */
} sp_lane_row;

/* The facts about a filter's values that decide which algorithms may take it. */
typedef struct sp_filter_stats {
    double largest;    /* magnitude; not finite if any value is not */
    double smallest;   /* magnitude other than 0 */
    bool has_few_bits; /* every value is a multiple of 1/256, as whole numbers are */
} sp_filter_stats;

typedef enum sp_arithmetic {
    SP_ARITHMETIC_ADD,      /* a + b */
    SP_ARITHMETIC_SUBTRACT, /* a - b */
    SP_ARITHMETIC_MULTIPLY, /* a x b */
    SP_ARITHMETIC_AFFINE,   /* (x - mean) x factor + bias */
} sp_arithmetic;

/* A new function also needs a line in overwrite_entries(), in isa.c. */
typedef struct sp_kernels {
    int64_t lanes; /* elements in a vector */
    int64_t panel; /* channels in a full panel of sp_product */
    /* Copies a 3-D block, outermost axis first. A `from` of 0 repeats an element. */
    void (*copy)(void *to, const void *from, const sp_span spans[3]);
    void (*fold)(const sp_fold *fold);
    /* A fold whose taps are `count` consecutive rows, in a time that does not depend on their
     * number. It takes no offsets and no divisors. */
    void (*slide)(const sp_fold *fold);
    void (*fold_rows)(const sp_row_fold *fold);
    void (*fold_runs)(const sp_runs *runs);
    /* The place of the first of `count` elements that equals *wanted, or `count` if none does. */
    int64_t (*find)(const void *values, int64_t count, const void *wanted);
    void (*stencil)(const sp_stencil *stencil);
    void (*scan)(const sp_scan *scan);
    void (*finish)(void *to, const void *from, int64_t count, const sp_epilogue *epilogue);
    /* An element-wise node with several operands. `to` may be one of them. */
    void (*arithmetic)(sp_arithmetic kind, void *to, const void *const *from, int64_t count);

    /* Floats only. */
    void (*product)(const sp_product *product);
    /* A product for up to SP_DOT_CHANNELS, with weights[channel][k] and runs of a vector or more.
     */
    void (*dots)(const sp_product *product);
    void (*multiply_planes)(const sp_plane_product *product);
    void (*convolve_bands)(const sp_band_filter *filter);
    void (*scale)(void *values, int64_t count, double factor);
    sp_filter_stats (*measure_filter)(const void *values, int64_t count);
    /* Adds lanes to float64 totals, or with `first` sets them; and rounds totals to lanes. */
    void (*add_to_totals)(double *totals, const void *from, int64_t count, bool first);
    void (*round_totals)(void *to, const double *totals, int64_t count);
    void (*from_half)(void *to, const uint16_t *from, int64_t count);
    void (*to_half)(uint16_t *to, const void *from, int64_t count);
    void (*from_bfloat)(void *to, const uint16_t *from, int64_t count);
    void (*to_bfloat)(uint16_t *to, const void *from, int64_t count);
    void (*round_to_tf32)(void *to, const void *from, int64_t count); /* `to` may be `from` */
    /* The two ends of an Lp pool, in place. The second multiplies each sum by `scale` first. Where
     * a power may have left the lane's range it writes -infinity, and then returns true. */
    void (*raise_to_power)(void *values, int64_t count, const sp_norm *norm);
    bool (*take_roots)(void *sums, int64_t count, double p, double scale);

    /* float32 only. */
    void (*from_bytes)(float *to, const uint8_t *from, int64_t count);
    void (*to_bytes)(uint8_t *to, const float *from, int64_t count);
    void (*multiply_taps)(const sp_tap_product *product);
    void (*transform_filter)(const sp_transform *transform); /* 3x3 taps to points */
    void (*transform_input)(const sp_transform *transform);
    /* A product of one run from offset 0, with no bias, into whole vectors. It is summed in parts
     * of SP_PART_LENGTH, so that rounding errors grow far slower than the run. */
    void (*multiply_points)(const sp_product *product);
    void (*transform_output)(const sp_transform *transform);
    /* The bits of the largest magnitude among each cell's channels; NaN's exceed any number's. */
    void (*magnitudes)(uint32_t *to, sp_grid from, int64_t rows, int64_t cells, int64_t channels);
    /* At least the sum over a block's channels of (scale x the channel's largest magnitude)^2. */
    float (*sum_channel_peaks)(const sp_transform *block, float scale);
    /* The piece's taps each hold [input channel][width] weights. For each of `width` outputs,
     * adds up each input channel's magnitudes, and adds that to `sums` and its square to `squares`.
     */
    void (*weigh_channels)(const sp_transform *piece, int64_t width, double *sums, double *squares);
    /* The FFT's kernels take `count` aligned points. The inverse of a stage also multiplies by its
     * radix. A shared spectrum has one complex number for each point, and not one for each lane. */
    void (*fft_stage)(float *points, int64_t count, const sp_fft_stage *stage, bool inverts);
    void (*multiply_spectra)(float *points, int64_t count, const float *spectrum, bool is_shared);
    /* These two work on whole vectors' worth of points. Those past a row's end are read as 0. */
    void (*rows_to_points)(float *points, int64_t count, const sp_lane_row *rows);
    void (*points_to_rows)(const float *points, int64_t count, const sp_lane_row *rows);
    /* `peaks` has one point for every `run` points, and is raised to their magnitudes' bits. */
    void (*raise_peaks)(uint32_t *peaks, const float *points, int64_t count, int64_t run);
} sp_kernels;

#endif
