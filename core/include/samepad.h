/* libsamepad: padded convolution, pooling and grayscale morphology.
 *
 * Describe a call as an sp_op, then:
 *
 *     sp_resolve()      gives the output's size and the padding, without touching a tensor;
 *     sp_plan_create()  picks a kernel and packs the filter;
 *     sp_plan_run()     computes, as often and from as many threads as you like.
 *
 * For a whole network, build an sp_graph.
 *
 * Tensors are dense, row-major, aligned to their element type and owned by the caller. No function
 * aborts on bad input or a failed allocation. */
#ifndef SAMEPAD_H
#define SAMEPAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SP_VERSION "0.2.0"
#define SP_API __attribute__((visibility("default")))

/* ---- Errors ---- */

enum sp_code {
    SP_OK,
    SP_TYPE_ERROR,  /* the wrong kind of value */
    SP_VALUE_ERROR, /* a wrong shape, rank or range */
    SP_TOO_LARGE,
    SP_NO_MEMORY,
    SP_STOPPED,         /* a `proceed` callback returned false */
    SP_FIRST_USER_CODE, /* callers may number their own codes from here */
};

typedef struct sp_error {
    int code;
    char field[64]; /* the argument at fault, or "" */
    char message[448];
} sp_error;

/* Fills `error` unless it is NULL, and returns false, so that a check can end in one statement. */
SP_API bool sp_fail(sp_error *error, int code, const char *field, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* ---- Element types ---- */

typedef enum sp_dtype {
    SP_FLOAT32,
    SP_FLOAT64,
    SP_FLOAT16,
    SP_INT8,
    SP_INT16,
    SP_INT32,
    SP_INT64,
    SP_UINT8,
    SP_UINT16,
    SP_UINT32,
    SP_UINT64,
    SP_BFLOAT16, /* the upper half of a float32 */
    SP_DTYPE_COUNT,
} sp_dtype;

/* One element of any type: `f` for floats, `i` for signed and `u` for unsigned integers. */
typedef union sp_scalar {
    double f;
    int64_t i;
    uint64_t u;
} sp_scalar;

/* A value that is no sp_dtype has the name "unknown", and a size, kind and range of 0. sp_load()
 * and sp_narrow() return 0 for it, and sp_store() and sp_finish() write nothing. */
SP_API const char *sp_dtype_name(sp_dtype dtype); /* NumPy's: "float32" */
SP_API size_t sp_dtype_size(sp_dtype dtype);      /* in bytes */
SP_API char sp_dtype_kind(sp_dtype dtype);        /* 'f', 'i' or 'u' */
/* The finite ends of the type's range. */
SP_API sp_scalar sp_dtype_lowest(sp_dtype dtype);
SP_API sp_scalar sp_dtype_highest(sp_dtype dtype);

SP_API sp_scalar sp_load(sp_dtype dtype, const void *tensor, int64_t index);
/* Floats round to nearest even; integers wrap. */
SP_API void sp_store(sp_dtype dtype, void *tensor, int64_t index, sp_scalar value);
/* `value` as it would read back after sp_store(). */
SP_API sp_scalar sp_narrow(sp_dtype dtype, sp_scalar value);

/* ---- Whole tensors ---- */

/* What may follow an op, element by element and in this order: a sum, and then a clip. Both work in
 * the op's dtype, after the bias and before the conversion to the output's own type. */
typedef struct sp_epilogue {
    const void *other; /* laid out like the output, and added to it; may be NULL. Integers wrap */
    bool subtracts;    /* it is subtracted instead */
    bool clips;        /* to low..high; NaN stays */
    sp_scalar low, high;
} sp_epilogue;

/* `to` may be `from`. */
SP_API void sp_finish(sp_dtype dtype, void *to, const void *from, int64_t count,
                      const sp_epilogue *epilogue);

enum { SP_MAX_AXES = 7 };

/* Fills a tensor of `shape` with elements that lie `steps` apart along each axis, from `first` on.
 * Steps may be 0 or negative, so this transposes, broadcasts and flips. Returns false, and writes
 * nothing, for an unknown type, a negative size, 2^56 elements or more than SP_MAX_AXES axes. */
SP_API bool sp_gather(sp_dtype dtype, void *to, const void *first, int axes, const int64_t *shape,
                      const int64_t *steps);

/* Convert between float32 and uint8, as an op does for an sp_operand. */
SP_API void sp_from_bytes(float *to, const uint8_t *from, int64_t count);
SP_API void sp_to_bytes(uint8_t *to, const float *from, int64_t count);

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
 * layout of their own. The filter's is sp_op.filter_layout. */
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
} sp_trace;

enum { SP_WORK_PER_TRACED_TAP = 512 }; /* in units of sp_plan_work() */

/* Computes the output at the flat index `cell` as SP_PRECISION_EXACT would, without a plan. */
SP_API bool sp_trace_cell(const sp_op *op, const void *input, const void *filter, const void *bias,
                          int64_t cell, sp_trace *trace, sp_error *error);

/* ---- Plans ---- */

typedef enum sp_isa { SP_ISA_DEFAULT, SP_ISA_BASELINE, SP_ISA_AVX2, SP_ISA_AVX512 } sp_isa;

/* The best instruction set of this CPU, or the lower one that $SAMEPAD_ISA names. */
SP_API sp_isa sp_default_isa(void);
SP_API const char *sp_isa_name(sp_isa isa); /* "baseline", "avx2", "avx512" or "unknown" */

enum { SP_ALIGNMENT = 64 };

/* `allocate` returns SP_ALIGNMENT-aligned memory or NULL. `release` may be NULL, as for an arena.
 * A zeroed allocator means the C library's. */
typedef struct sp_allocator {
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *context, void *block);
    void *context;
} sp_allocator;

typedef struct sp_plan_options {
    sp_allocator allocator;
    int threads;    /* how many are likely to run the plan; never changes a bit of the result */
    sp_isa isa;     /* an upper bound */
    bool resizable; /* pack the filter so that it suits any size, if the kernel allows */
    bool cold;      /* it runs once, or among many others: its filter will not be in cache */
    /* Asked with worker 0 every few milliseconds while the plan is made; false fails with
     * SP_STOPPED. It may be NULL, and the plan does not keep it. */
    bool (*proceed)(void *context, int worker);
    void *context;
} sp_plan_options;

typedef struct sp_plan sp_plan;

/* Copies what it needs of `filter` and `bias`. Pools take neither; `bias` (one value per output
 * channel, for convolutions) and `options` may be NULL. Returns NULL on failure. */
SP_API sp_plan *sp_plan_create(const sp_op *op, const void *filter, const void *bias,
                               const sp_plan_options *options, sp_error *error);
SP_API bool sp_plan_is_resizable(const sp_plan *plan);
/* The same op for another batch and other spatial sizes. It shares the packed filter of `plan`, and
 * so must not outlive it. */
SP_API sp_plan *sp_plan_resize(const sp_plan *plan, int64_t batch, const int64_t *sizes,
                               const sp_plan_options *options, sp_error *error);
SP_API void sp_plan_destroy(sp_plan *plan);
SP_API const char *sp_plan_kernel(const sp_plan *plan); /* the algorithm's name */
/* Roughly what one run costs, in float32 multiply-adds of a vector kernel. */
SP_API double sp_plan_work(const sp_plan *plan);

/* ---- Running ---- */

typedef struct sp_threads sp_threads;

/* `count` includes the calling thread. With `spin`, idle threads poll for a few milliseconds
 * before they sleep, which suits back-to-back runs on cores of their own. NULL on failure. */
SP_API sp_threads *sp_threads_create(int count, bool spin);
SP_API void sp_threads_destroy(sp_threads *threads);

typedef struct sp_run_stats {
    int64_t guarded;   /* tiles that went through a kernel with an accuracy guard */
    int64_t fell_back; /* those of them that the guard sent to the direct method */
} sp_run_stats;

typedef struct sp_run_options {
    sp_allocator allocator; /* for scratch memory; called on the calling thread only */
    sp_threads *threads;    /* a run that finds them busy works alone */
    /* Asked by each worker every few milliseconds, and free to block. False for worker 0, the
     * calling thread, stops the run. False for any other makes that worker leave the run at once,
     * and the rest do its share. */
    bool (*proceed)(void *context, int worker);
    void *context;
    sp_run_stats *stats;         /* added to */
    const sp_epilogue *epilogue; /* applied to each tile while it is in cache */
    /* If not NULL, the calling thread sets it to the finished fraction of the run, from 0 to 1,
     * before it calls `proceed`. */
    double *progress;
} sp_run_options;

/* `indices` is needed only with an index_order. A max pool writes them. SP_MAX_UNPOOL only reads
 * them, laid out like its input, and fails with SP_VALUE_ERROR if one is out of range. `options`
 * may be NULL. */
SP_API bool sp_plan_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                        const sp_run_options *options, sp_error *error);

/* ---- Graphs ----
 *
 * A graph is a network of ops. Its tensors are called values, and each node computes new values
 * from earlier ones. It is used in four stages:
 *
 *     define    sp_graph_input(), sp_graph_constant(), sp_graph_node() and sp_graph_output();
 *     compile   sp_graph_compile() simplifies the graph and packs its filters, once;
 *     reshape   sp_graph_reshape() makes a runtime for inputs of particular shapes;
 *     run       sp_runtime_run() computes.
 *
 * A compiled graph and a runtime never change, so any number of threads may use them at once. */

enum { SP_ANY_SIZE = -1 }; /* a size that is known only once the inputs' shapes are */

typedef struct sp_shape {
    int rank; /* 0..SP_MAX_AXES */
    int64_t sizes[SP_MAX_AXES];
} sp_shape;

typedef struct sp_tensor_type {
    sp_dtype dtype;
    sp_shape shape;
} sp_tensor_type;

/* Values are numbered from 1, in the order in which they are defined. */
typedef int sp_value;
enum { SP_NO_VALUE = 0 }; /* stands for an optional input that is absent */

/* The comments list a node's inputs. Those in brackets are optional. Filters, biases and the
 * statistics of a batch norm must be constants, or be computed from constants alone. */
typedef enum sp_node_kind {
    /* x, [filter], [bias]: an sp_op, where x has a batch axis, a channel axis and 1 to 3 spatial
     * axes. A max pool with an index_order has a second output, the indices.
     * x, [filter], [mask]: dilation or erosion. The uint8 mask takes the place of sp_op.mask.
     * x, indices: SP_MAX_UNPOOL. The int64 indices have the shape of x, and need not be constant.
     */
    SP_NODE_WINDOW,
    SP_NODE_PAD,        /* x */
    SP_NODE_BATCH_NORM, /* x, [scale], [bias], [mean], [variance]; those four of any float type */
    SP_NODE_CLIP,       /* x; NaN stays */
    SP_NODE_CAST,       /* x; to an integer type, floats are truncated and saturate, and NaN is 0 */
    SP_NODE_CONCAT,     /* any number of inputs */
    SP_NODE_TRANSPOSE,  /* x */
    SP_NODE_RESHAPE,    /* x */
    /* a, b: arithmetic on two values of one type, which broadcast as in NumPy. Integers wrap.
     * These kinds come last. */
    SP_NODE_ADD,
    SP_NODE_SUBTRACT,
    SP_NODE_MULTIPLY,
    SP_NODE_KIND_COUNT,
} sp_node_kind;

/* Such as "add", or "unknown". */
SP_API const char *sp_node_kind_name(sp_node_kind kind);

typedef struct sp_node {
    sp_node_kind kind;
    const sp_value *inputs;
    int input_count;
    sp_precision precision; /* a window's takes the place of its op's, unless it is native */
    const char *name;       /* begins its error messages; may be NULL; must outlive the graph */
    union {
        /* The inputs supply its dtype, rank, batch, channels, input sizes and, with a filter, its
         * kernel and out_channels. A stride or dilation of 0 means 1, `groups` of 0 follows from
         * the filter, and a pool's kernel of SP_ANY_SIZE covers the whole axis. An adaptive pool
         * may leave its kernel 0. Its operands stay zeroed: cast and transpose nodes change types
         * and layouts. */
        sp_op window;
        struct {
            int64_t before[SP_MAX_AXES], after[SP_MAX_AXES]; /* negative amounts crop first */
            sp_fill fill;                                    /* any but SP_FILL_IGNORED */
            sp_scalar fill_value;
        } pad;
        struct {
            int axis;       /* of the channels */
            double epsilon; /* added to the variance, if there is one */
        } batch_norm;
        struct {
            sp_scalar low, high;
        } clip;
        struct {
            sp_dtype dtype;
        } cast;
        struct {
            int axis;
        } concat;
        struct {
            int order[SP_MAX_AXES]; /* output axis i is input axis order[i] */
        } transpose;
        sp_shape reshape; /* one size may be SP_ANY_SIZE, and takes what the others leave */
    };
} sp_node;

typedef struct sp_graph_options {
    sp_allocator allocator; /* for all that the graph holds */
    /* The graph will be reshaped and run once, while the caller still holds its constants. So they
     * are not copied, and no work is done ahead that would only pay off over several runs. */
    bool single_use;
} sp_graph_options;

typedef struct sp_graph sp_graph;

/* `options` may be NULL. Returns NULL if there is no memory, which the other functions accept and
 * report as that. */
SP_API sp_graph *sp_graph_create(const sp_graph_options *options);
SP_API void sp_graph_destroy(sp_graph *graph);

/* These define the graph. After a mistake they do nothing and return SP_NO_VALUE, and
 * sp_graph_check() and sp_graph_compile() report the first one. So one check at the end will do. */
SP_API sp_value sp_graph_input(sp_graph *graph, sp_dtype dtype, sp_shape shape);
/* `data` must last until the graph is compiled. It may be NULL, and be set later or never: shapes
 * need no data. */
SP_API sp_value sp_graph_constant(sp_graph *graph, sp_dtype dtype, sp_shape shape,
                                  const void *data);
SP_API void sp_graph_set_data(sp_graph *graph, sp_value constant, const void *data);
/* Copies the node, and returns its first output. Any further ones have the next numbers. */
SP_API sp_value sp_graph_node(sp_graph *graph, const sp_node *node);
SP_API void sp_graph_output(sp_graph *graph, sp_value value);
SP_API bool sp_graph_check(const sp_graph *graph, sp_error *error);

/* One more than the highest value that has been defined. */
SP_API int sp_graph_value_count(const sp_graph *graph);
/* What is known of a value from the definition alone. The rank is -1 if there is no such value. */
SP_API sp_tensor_type sp_graph_value_type(const sp_graph *graph, sp_value value);

/* Works out every value's type for `inputs`, a shape for each input in the order of their
 * definition. The graph need not be compiled. `types_out` has sp_graph_value_count() entries. On
 * failure those from the faulty node on have a rank of -1. */
SP_API bool sp_graph_infer(const sp_graph *graph, const sp_shape *inputs, sp_tensor_type *types_out,
                           sp_error *error);

/* Ends the definition. Reads `threads`, `isa` and `proceed` of the options, which may be NULL.
 * After a failure the graph can only be destroyed. */
SP_API bool sp_graph_compile(sp_graph *graph, const sp_plan_options *options, sp_error *error);

typedef struct sp_runtime sp_runtime;

/* Plans a compiled graph for `inputs`, or for the defined shapes if that is NULL. The runtime
 * shares the graph's packed filters, and so must not outlive it. Returns NULL on failure. */
SP_API sp_runtime *sp_graph_reshape(const sp_graph *graph, const sp_shape *inputs,
                                    const sp_plan_options *options, sp_error *error);
SP_API void sp_runtime_destroy(sp_runtime *runtime);

/* Outputs are numbered from 0, in the order of the calls to sp_graph_output(). */
SP_API sp_tensor_type sp_runtime_output_type(const sp_runtime *runtime, int output);
SP_API double sp_runtime_work(const sp_runtime *runtime); /* as for sp_plan_work() */
/* How many bytes a run allocates for the values between its inputs and its outputs. */
SP_API size_t sp_runtime_memory(const sp_runtime *runtime);

/* The outputs must not overlap each other or an input. `options` may be NULL, and has no epilogue.
 */
SP_API bool sp_runtime_run(const sp_runtime *runtime, const void *const *inputs,
                           void *const *outputs, const sp_run_options *options, sp_error *error);

#ifdef __cplusplus
}
#endif

#endif
