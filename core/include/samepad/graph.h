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
