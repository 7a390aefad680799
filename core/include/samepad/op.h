/* What an op means: its description, its geometry and the value of one output cell. */
#ifndef SAMEPAD_OP_H
#define SAMEPAD_OP_H

#include "samepad/base.h"
#include "samepad/quantization.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Ops ---- */

enum { SP_MAX_RANK = 3 };

typedef enum sp_kind {
    SP_CONV,           /* sum of input x weight, plus bias; the filter is not flipped */
    SP_CONV_TRANSPOSE, /* its gradient with respect to the input */
    SP_MAX_POOL,
    SP_AVG_POOL,
    SP_DILATION, /* maximum of input + weight; NaN is ignored and integer sums wrap */
    SP_EROSION,  /* minimum of input - weight, with the filter reversed on every axis */
    /* These make sp_axis.output cells of an axis, from the windows that sp_adaptive_window() gives.
     * They take no padding, and their kernel, stride and dilation are 1. */
    SP_ADAPTIVE_MAX_POOL,
    SP_ADAPTIVE_AVG_POOL,
    SP_LP_POOL, /* (the sum of |input|^p)^(1/p); see sp_norm */
    /* Puts each input at the output cell that its index names, and 0 elsewhere. The index_order
     * says how the output's cells are numbered. An index must name a cell of its own image and
     * channel, and the last of equal indices wins. The output's size is that of a transposed
     * convolution with the same axes. */
    SP_MAX_UNPOOL,
} sp_kind;

typedef enum sp_layout { SP_CHANNELS_LAST, SP_CHANNELS_FIRST } sp_layout;

/* A transposed convolution takes the filter of the convolution that it is the gradient of, so
 * `in` and `out` trade places. Dilation and erosion have in/groups = 1. */
typedef enum sp_filter_layout {
    SP_TAPS_FIRST, /* (taps..., in/groups, out) */
    SP_TAPS_LAST,  /* (out, in/groups, taps...) */
    SP_TAPS_ONLY,  /* (taps...), shared by all channels; needs one group per channel */
} sp_filter_layout;

typedef enum sp_pad_mode {
    SP_PAD_VALID,      /* none */
    SP_PAD_SAME,       /* output = ceil(input / stride); an odd cell goes after */
    SP_PAD_SAME_LOWER, /* the same output; an odd cell goes before */
    SP_PAD_CAUSAL,     /* effective_kernel - 1 cells before */
    SP_PAD_EXPLICIT,   /* sp_axis.before and .after */
} sp_pad_mode;

/* What padded cells hold. Unless they are ignored, they count as input, also in an average's
 * divisor. */
typedef enum sp_fill {
    SP_FILL_IGNORED,
    SP_FILL_CONSTANT,  /* sp_op.fill_value */
    SP_FILL_REFLECT,   /* 3 2 | 1 2 3 | 2 1 */
    SP_FILL_SYMMETRIC, /* 2 1 | 1 2 3 | 3 2 */
    SP_FILL_EDGE,      /* 1 1 | 1 2 3 | 3 3 */
    SP_FILL_WRAP,      /* 2 3 | 1 2 3 | 1 2 */
} sp_fill;

/* How a max pool treats NaN. Taps are visited in row-major order. */
typedef enum sp_nan_rule {
    SP_NAN_IGNORED,    /* NaN is skipped */
    SP_NAN_PROPAGATES, /* the last NaN wins */
    SP_NAN_IF_FIRST,   /* the first tap seeds the result; a later NaN is skipped */
    SP_NAN_RESTARTS,   /* only taps after the last NaN count; NaN if there are none */
} sp_nan_rule;

/* How a max pool numbers the winning cell: by its flat index in an array with these axes. A
 * constant padded cell, or no cell at all, is -1. */
typedef enum sp_index_order {
    SP_INDEX_NONE,
    SP_INDEX_SPATIAL,
    SP_INDEX_SPATIAL_CHANNEL,
    SP_INDEX_BATCH_SPATIAL_CHANNEL,
    SP_INDEX_CHANNEL_SPATIAL,
    SP_INDEX_BATCH_CHANNEL_SPATIAL,
    SP_INDEX_BATCH_CHANNEL_REVERSED, /* the spatial axes last to first */
} sp_index_order;

typedef enum sp_precision {
    SP_PRECISION_NATIVE,
    SP_PRECISION_EXACT,    /* the reference, summed in float64: the same bits on every CPU */
    SP_PRECISION_FLOAT16,  /* float operands and results are rounded to half */
    SP_PRECISION_BFLOAT16, /* or to bfloat16 */
    /* A convolution's input and filter are rounded to 11 significant bits, with ties to even. Its
     * bias and result, and all other ops, are as at native precision. */
    SP_PRECISION_TF32,
} sp_precision;

typedef struct sp_axis {
    int64_t input, kernel, stride, dilation; /* each at least 1 */
    /* 0 unless the mode is SP_PAD_EXPLICIT. In a forward op, a negative amount crops the input
     * before the other side is padded. Indices still count the cropped cells. */
    int64_t before, after;
    int64_t output_padding; /* transposed: cells added at the end */
    /* Transposed: the size to crop or extend to, or 0 to derive it. Adaptive: the output's size, or
     * 0 for the input's. */
    int64_t output;
} sp_axis;

/* The arguments of an Lp pool. PyTorch and MindSpore set both flags, and ONNX neither. */
typedef struct sp_norm {
    double p;         /* finite, and above 0 */
    bool keeps_signs; /* it sums input^p. A power or a root that is not real is NaN */
    bool rescales;    /* the sum is multiplied by taps / cells, which makes up for ignored cells */
} sp_norm;

/* How one tensor is stored, where that differs from the op's dtype and layout. Zeroed, it does not.
 *
 * A float32 op may store any tensor as float16, bfloat16 or uint8. An output is then rounded to
 * nearest even. In uint8 it saturates, and NaN becomes 0. The input and the output may each have a
 * layout of their own. The filter's is sp_op.filter_layout. sp_quantization lists the types of a
 * quantized op. */
typedef struct sp_operand {
    bool has_dtype, has_layout;
    sp_dtype dtype;
    sp_layout layout;
} sp_operand;

typedef struct sp_op {
    sp_kind kind;
    sp_dtype dtype;   /* of the arithmetic, and by default of the tensors; indices are int64 */
    sp_layout layout; /* by default of the input and the output; indices lie as the output does */
    sp_filter_layout filter_layout;
    int rank; /* spatial axes, 1..SP_MAX_RANK */
    int64_t batch, channels;
    int64_t out_channels, groups; /* read for convolutions; other ops keep channels apart */
    sp_axis axes[SP_MAX_RANK];
    sp_pad_mode pad_mode;
    bool ceil_mode; /* keep a last window that overhangs the padding */
    sp_fill fill;
    sp_scalar fill_value;
    int64_t divisor; /* of an average, or 0 to count the cells in each window */
    sp_nan_rule nan_rule;
    bool unbounded; /* a max pool starts from -inf, not from the lowest finite value */
    sp_index_order index_order;
    sp_precision precision;
    bool footprint; /* dilation and erosion leave out the taps whose weight is not 0 */
    sp_operand input, filter, bias, output;
    sp_norm norm;
    /* Dilation and erosion leave out the taps whose byte here is 0. It may be NULL. Its shape is
     * (taps...), it serves all channels, and erosion reverses it as it does the filter. With a mask
     * the filter may be NULL, which makes every weight 0. A plan copies it. */
    const uint8_t *mask;
    sp_quantization quantization;
} sp_op;

/* The type and the layout in which `operand`, one of the op's four, is stored. */
SP_API sp_dtype sp_operand_dtype(const sp_op *op, const sp_operand *operand);
SP_API sp_layout sp_operand_layout(const sp_op *op, const sp_operand *operand);

/* ---- Geometry ---- */

/* For a transposed convolution `padded` is the full result, from which `before` and `after` are
 * cropped; they are negative where it is extended. For an adaptive pool `effective_kernel` is the
 * longest window. */
typedef struct sp_extent {
    int64_t effective_kernel; /* (kernel - 1) x dilation + 1 */
    int64_t before, after, padded, output;
    int64_t dropped;  /* input cells after the last window's end */
    int64_t overhang; /* cells that the last window reaches past the padded end; always ignored */
} sp_extent;

typedef struct sp_geometry {
    sp_extent axes[SP_MAX_RANK];
    int64_t out_channels, groups;
    int64_t input_count, filter_count, output_count; /* elements */
    int64_t padded_count; /* elements of the input with its padding and overhang */
} sp_geometry;

/* "depth", "height" or "width": the last `rank` of them. "unknown" if there is no such axis. */
SP_API const char *sp_axis_name(const sp_op *op, int index);

/* Validates `op` and derives its sizes. Every product is checked for overflow. Padding, a divisor
 * or a footprint that the op's kind or pad_mode would ignore is an error. */
SP_API bool sp_resolve(const sp_op *op, sp_geometry *geometry_out, sp_error *error);

typedef struct sp_cells {
    int64_t first, count;
} sp_cells;

/* The window of cell `index` when an adaptive pool makes `output` cells of `input`. It runs from
 * floor(index x input / output) up to ceil((index + 1) x input / output). It is empty if there is
 * no such cell. */
SP_API sp_cells sp_adaptive_window(int64_t input, int64_t output, int64_t index);

/* What a position holds when it holds no input cell. */
enum { SP_CONSTANT_CELL = -1, SP_IGNORED_CELL = -2 };

/* The input cell that `position` shows on an axis of `input` cells, where position 0 is the first
 * of them and the padding ends `after` cells past the last. */
SP_API int64_t sp_locate(int64_t position, int64_t input, int64_t after, sp_fill fill);

/* ---- One output cell ---- */

typedef struct sp_tap {
    int64_t position[SP_MAX_RANK]; /* along the input's axes; outside them for padding */
    int64_t channel;               /* of the input */
    int64_t input;                 /* a flat index, SP_CONSTANT_CELL or SP_IGNORED_CELL */
    int64_t weight;                /* a flat index into the filter, if there is one */
} sp_tap;

typedef struct sp_trace {
    void (*visit)(void *context, const sp_tap *tap); /* for each tap in order; may be NULL */
    void *context;
    /* Set by sp_trace_cell(). */
    sp_scalar value;
    int64_t index;   /* with an index_order */
    int64_t divisor; /* of an average */
    /* Set by the caller, or NULL. Asked with `context` and worker 0 every few milliseconds; false
     * fails sp_trace_cell() with SP_STOPPED. */
    bool (*proceed)(void *context, int worker);
    /* Set by the caller for SP_MAX_UNPOOL, whose taps are the inputs that name the cell. */
    const int64_t *indices;
    sp_stages stages; /* set by sp_trace_cell() for a quantized op */
} sp_trace;

enum { SP_WORK_PER_TRACED_TAP = 512 }; /* in units of sp_plan_work() */

/* Computes the output at the flat index `cell` as SP_PRECISION_EXACT would, without a plan. */
SP_API bool sp_trace_cell(const sp_op *op, const void *input, const void *filter, const void *bias,
                          int64_t cell, sp_trace *trace, sp_error *error);

#ifdef __cplusplus
}
#endif

#endif
