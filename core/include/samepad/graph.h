/* A graph is a network of ops. Its tensors are called values, and each node computes new values
 * from earlier ones. It is used in four stages:
 *
 *     define    sp_graph_input(), sp_graph_constant(), sp_graph_node() and sp_graph_output();
 *     compile   sp_graph_compile() simplifies the graph and packs its filters, once;
 *     reshape   sp_graph_reshape() makes a runtime for inputs of particular shapes;
 *     run       sp_runtime_run() computes.
 *
 * A compiled graph and a runtime never change, so any number of threads may use them at once. */
#ifndef SAMEPAD_GRAPH_H
#define SAMEPAD_GRAPH_H

#include "samepad/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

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

/* Shape arithmetic. A value is known ahead of a run if it has at most SP_MOST_KNOWN elements, and
 * is a constant, the output of a shape node, or computed from known values by other nodes than
 * windows and matrix products. Known values are worked out anew for each size of the inputs. */
enum { SP_MOST_KNOWN = 32 };

typedef struct sp_contents {
    bool is_known;
    uint64_t data[SP_MOST_KNOWN]; /* row-major elements of the value's type, for sp_load() */
} sp_contents;

/* The comments list a node's inputs. Those in brackets are optional. Filters, biases and the
 * statistics of a batch norm must be constants, or be computed from constants alone. A starred
 * input is a parameter: a known value, which holds integers unless the comment says otherwise.
 * "The axes" are sp_node.axes. */
typedef enum sp_node_kind {
    /* x, [filter], [bias]: an sp_op, where x has a batch axis, a channel axis and 1 to 3 spatial
     * axes. A max pool with an index_order has a second output, the indices.
     * x, filter, [bias], [*sizes]: a transposed convolution. The sizes replace sp_axis.output. They
     * are those of the spatial axes, or of all axes.
     * x, [filter], [mask]: dilation or erosion. The uint8 mask takes the place of sp_op.mask.
     * x, indices: SP_MAX_UNPOOL. The int64 indices have the shape of x, and need not be constant.
     */
    SP_NODE_WINDOW,
    /* x, [*amounts], [*fill value]. The amounts are for the axes: all befores and then all afters,
     * or pairs of shape [axes, 2]. */
    SP_NODE_PAD,
    SP_NODE_BATCH_NORM, /* x, [scale], [bias], [mean], [variance]; those four of any float type */
    SP_NODE_CLIP,       /* x; NaN stays */
    SP_NODE_CAST,       /* x; to an integer type, floats are truncated and saturate, and NaN is 0 */
    SP_NODE_CONCAT,     /* any number of inputs */
    SP_NODE_TRANSPOSE,  /* x */
    SP_NODE_RESHAPE,    /* x, [*shape] */

    SP_NODE_FLATTEN,   /* x: a matrix whose columns span the axes from flatten.axis on */
    SP_NODE_SQUEEZE,   /* x: without the axes, or if none is listed without any of size 1 */
    SP_NODE_UNSQUEEZE, /* x: the axes are those of the output that are new */
    /* x, *starts, *ends, [*steps], with an element for each of the axes, or if none is listed for
     * the first axes of x. They work as in Python: negative ones count from the end, and all are
     * clamped. */
    SP_NODE_SLICE,
    /* x, [*sizes]: one part of x. Without sizes, each part takes ceil(size / parts) of what is
     * left. One of the sizes may be -1, and takes what the others leave. */
    SP_NODE_SPLIT,
    SP_NODE_EXPAND, /* x, *shape: x broadcast with the shape */
    SP_NODE_BLOCKS, /* x: moves blocks of cells between space and the channels or the batch */
    SP_NODE_GATHER, /* x, indices: as numpy.take; an index out of range fails the run */
    SP_NODE_SHAPE,  /* x: its sizes, as int64 */
    SP_NODE_RANGE,  /* *start, *limit, *step: single numbers of any one type */
    /* x, [*scales], [*sizes], [*region]: either the float scales or the sizes of the axes. The
     * float region holds all starts and then all ends, as fractions of the axes. */
    SP_NODE_RESIZE,

    SP_NODE_FUNCTION, /* x: floats, or for ABS, NEGATE and SIGN any numbers */
    SP_NODE_REDUCE,   /* x, over the axes */
    SP_NODE_SOFTMAX,  /* x, over the axes together */
    /* x, [scale], [bias], over the axes together; the scale and the bias broadcast to x. */
    SP_NODE_LAYER_NORM,
    SP_NODE_LOCAL_NORM, /* x: local response normalization */
    SP_NODE_MATMUL,     /* a, b, [bias]: as numpy.matmul, with a bias for each column */
    /* x, scale, [zero point]. Each of those two has one element, or one for each index of
     * quantize.axis. Quantizing is round(x / scale) + zero point, and saturates. Dequantizing is
     * (x - zero point) x scale, in the scale's type. */
    SP_NODE_QUANTIZE,
    SP_NODE_DEQUANTIZE,
    /* Any inputs: an op that the library does not have. It gives the shapes after it a start, and
     * fails the compiling only if an output needs it. */
    SP_NODE_OPAQUE,

    /* a, b: arithmetic on two values of one type, which broadcast as in NumPy. Integers wrap.
     * These kinds come last. */
    SP_NODE_DIVIDE,  /* integers are truncated, and give 0 where b is 0 */
    SP_NODE_MODULO,  /* a - b x floor(a / b) */
    SP_NODE_POWER,   /* a to the power b */
    SP_NODE_PRELU,   /* a x b where a is below 0, and a elsewhere */
    SP_NODE_MINIMUM, /* NaN wins */
    SP_NODE_MAXIMUM,
    SP_NODE_ADD,
    SP_NODE_SUBTRACT,
    SP_NODE_MULTIPLY,
    SP_NODE_KIND_COUNT,
} sp_node_kind;

/* Such as "add", or "unknown". */
SP_API const char *sp_node_kind_name(sp_node_kind kind);

typedef enum sp_function {
    SP_FUNCTION_SIGMOID,
    SP_FUNCTION_TANH,
    SP_FUNCTION_HARD_SIGMOID, /* alpha x + beta, clipped to 0..1 */
    SP_FUNCTION_HARD_SWISH,   /* x times (x / 6 + 1/2, clipped to 0..1) */
    SP_FUNCTION_SWISH,        /* x times sigmoid(x) */
    SP_FUNCTION_LEAKY_RELU,   /* alpha x below 0 */
    SP_FUNCTION_ELU,          /* alpha (exp(x) - 1) below 0 */
    SP_FUNCTION_SOFTPLUS,
    SP_FUNCTION_GELU,
    SP_FUNCTION_GELU_TANH, /* its approximation by tanh */
    SP_FUNCTION_ERF,
    SP_FUNCTION_EXP,
    SP_FUNCTION_LOG,
    SP_FUNCTION_SQRT,
    SP_FUNCTION_RSQRT, /* 1 / sqrt(x) */
    SP_FUNCTION_RECIPROCAL,
    SP_FUNCTION_CEIL,
    SP_FUNCTION_FLOOR,
    SP_FUNCTION_ROUND, /* ties go to even */
    SP_FUNCTION_ABS,
    SP_FUNCTION_NEGATE,
    SP_FUNCTION_SIGN,
    SP_FUNCTION_COUNT,
} sp_function;

/* Such as "hard_swish", or "unknown". */
SP_API const char *sp_function_name(sp_function function);

typedef enum sp_reduce_kind {
    SP_REDUCE_SUM,
    SP_REDUCE_MEAN,
    SP_REDUCE_PRODUCT,
    SP_REDUCE_MAX, /* NaN wins */
    SP_REDUCE_MIN,
} sp_reduce_kind;

typedef enum sp_blocks_kind {
    SP_DEPTH_TO_SPACE,
    SP_SPACE_TO_DEPTH,
    SP_BATCH_TO_SPACE,
    SP_SPACE_TO_BATCH,
} sp_blocks_kind;

typedef enum sp_interpolation { SP_NEAREST, SP_LINEAR, SP_CUBIC } sp_interpolation;

/* Where output cell i of an axis lies in the input. */
typedef enum sp_coordinates {
    SP_HALF_PIXEL,           /* (i + 1/2) / scale - 1/2 */
    SP_HALF_PIXEL_OR_FIRST,  /* the same, but 0 if the output has one cell */
    SP_HALF_PIXEL_SYMMETRIC, /* the same, centred where the output's size was rounded down */
    SP_HALF_PIXEL_UNSHIFTED, /* (i + 1/2) / scale */
    SP_ALIGN_CORNERS,        /* i (input - 1) / (output - 1) */
    SP_ASYMMETRIC,           /* i / scale */
    SP_WITHIN_REGION,        /* the output's corners are aligned with the region's */
} sp_coordinates;

typedef enum sp_nearest_rule { SP_TIES_DOWN, SP_TIES_UP, SP_FLOOR, SP_CEIL } sp_nearest_rule;

/* Whether sizes are met exactly, or all axes take the smallest or the largest of their scales. */
typedef enum sp_aspect_rule { SP_STRETCH, SP_FIT_INSIDE, SP_COVER } sp_aspect_rule;

typedef struct sp_resize {
    sp_interpolation interpolation;
    sp_coordinates coordinates;
    sp_nearest_rule nearest;
    sp_aspect_rule aspect;
    /* Coordinates are float32. This multiplies them by input / output, instead of dividing them by
     * the scale, which can round to another cell. */
    bool multiplies;
    bool antialiases;      /* shrinking widens the interpolating window */
    bool excludes_outside; /* taps outside the input are left out, instead of taking the edge */
    double cubic;          /* the coefficient a of the cubic window, such as -0.75 */
    double outside;        /* the result outside the input, with SP_WITHIN_REGION */
} sp_resize;

/* An integer q stands for the number (q - zero_point) x scale. */
typedef struct sp_scaling {
    float scale;
    int32_t zero_point;
} sp_scaling;

typedef enum sp_quantized_rule {
    SP_NOT_QUANTIZED,
    SP_IN_FIXED_POINT, /* integer multipliers and shifts; ties go away from 0 */
    SP_IN_FLOAT,       /* float32; ties go to even */
} sp_quantized_rule;

/* Makes a node compute on the numbers that its int8, uint8 or int16 inputs stand for. It is for
 * casts, concats, resizes, functions, reductions, softmax and the kinds with inputs a and b. A
 * window has the quantization of its op, and nodes that only move elements need none. */
typedef struct sp_quantized {
    sp_quantized_rule rule;
    const sp_scaling *inputs; /* one for each input that is no parameter; the graph copies them */
    sp_scaling output;
    bool clamps; /* the output to low..high */
    int32_t low, high;
} sp_quantized;

/* Negative axes count from the end. Unless the kind says otherwise, an empty list means all. */
typedef struct sp_axis_list {
    int count;
    int items[SP_MAX_AXES];
} sp_axis_list;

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
        } concat, flatten, gather;
        struct {
            int order[SP_MAX_AXES]; /* output axis i is input axis order[i] */
        } transpose;
        sp_shape reshape; /* one size may be SP_ANY_SIZE, and takes what the others leave */
        struct {
            int axis, parts, part; /* `part` counts from 0 */
        } split;
        struct {
            sp_blocks_kind kind;
            sp_layout layout; /* x has a batch, 1 or 2 spatial axes, and channels */
            int64_t sizes[2]; /* of a block, along each spatial axis */
            /* The depth counts (channel, place in the block), not (place in the block, channel). */
            bool channels_outermost;
        } blocks;
        sp_resize resize;
        struct {
            sp_function kind;
            double alpha, beta;
        } function;
        struct {
            sp_reduce_kind kind;
            bool keeps_axes; /* with size 1 */
        } reduce;
        struct {
            double beta; /* multiplies x first; 0 means 1 */
            bool takes_log;
        } softmax;
        struct {
            double epsilon;
        } layer_norm;
        /* x / (bias + alpha x the sum of x^2 over the window)^beta */
        struct {
            int axis;
            int64_t before, after; /* how far the window reaches */
            double bias, alpha, beta;
        } local_norm;
        struct {
            bool transposes_b; /* its last two axes */
        } matmul;
        struct {
            int axis;
            sp_dtype dtype; /* of a quantize node's output */
            bool ties_away; /* from 0, and not to even */
        } quantize;
        /* The outputs' types, which the graph copies. A rank may be -1, for not known. What is
         * computed from such a value has that rank too. */
        struct {
            int output_count;
            const sp_tensor_type *types;
        } opaque;
    };
    sp_axis_list axes;
    /* In the shape of a reshape, 0 stands for the input's size on that axis. */
    bool zero_keeps_size;
    sp_quantized quantized;
} sp_node;

typedef struct sp_graph_options {
    sp_allocator allocator; /* for all that the graph holds */
    /* The graph will be reshaped and run once, while the caller still holds its constants. So they
     * are not copied, and no work is done ahead that would only pay off over several runs. */
    bool single_use;
    /* Compiling fails with SP_TOO_LARGE if the constants that it computes take more bytes than this
     * in all. 0 means no limit. */
    size_t most_folded_bytes;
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
 * need no data, except that of parameters. */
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
/* Its elements if they are known from the definition alone, or NULL. Defining more moves them. */
SP_API const void *sp_graph_known_data(const sp_graph *graph, sp_value value);
/* The node that computes the value, or NULL. Defining more moves it. */
SP_API const sp_node *sp_graph_producer(const sp_graph *graph, sp_value value);

/* Works out every value's type for `inputs`, a shape for each input in the order of their
 * definition. The graph need not be compiled. `types_out` has sp_graph_value_count() entries. On
 * failure those from the faulty node on have a rank of -1. */
SP_API bool sp_graph_infer(const sp_graph *graph, const sp_shape *inputs, sp_tensor_type *types_out,
                           sp_error *error);

/* What is known of every value for one size of the inputs. The caller provides both arrays, each
 * with sp_graph_value_count() entries. */
typedef struct sp_inference {
    sp_tensor_type *types;
    sp_contents *contents;
} sp_inference;

/* As sp_graph_infer(), and also gives the known values. */
SP_API bool sp_graph_infer_contents(const sp_graph *graph, const sp_shape *inputs,
                                    const sp_inference *inference, sp_error *error);

/* The node that computes `value`, completed for one size of the inputs: a window has its whole op,
 * and a pad its amounts and fill value. False if there is no such node, or that is not known. */
SP_API bool sp_graph_resolve(const sp_graph *graph, const sp_inference *inference, sp_value value,
                             sp_node *node_out);

/* The nodes that compute `outputs` from `inputs`, which may be any values of a graph. */
typedef struct sp_subgraph {
    const sp_value *inputs, *outputs;
    int input_count, output_count;
} sp_subgraph;

/* Defines those nodes anew in `into`, an empty graph, for the size of `inference`, or for any size
 * if that is NULL. `graph` must not have been compiled. Its constants are shared, and must last as
 * for sp_graph_constant(). */
SP_API void sp_graph_extract(sp_graph *into, const sp_graph *graph, const sp_inference *inference,
                             const sp_subgraph *subgraph);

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
