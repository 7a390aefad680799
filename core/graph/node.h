/* A node, and what each kind of node must provide. */
#ifndef SP_GRAPH_NODE_H
#define SP_GRAPH_NODE_H

#include "core/base/meter.h"
#include "core/kernels/kernels.h"
#include "samepad/graph.h"

/* x, mean, factor, bias: (x - mean) x factor + bias. A compiled batch norm becomes this node. */
#define SP_NODE_AFFINE SP_NODE_KIND_COUNT

typedef struct sp_node_entry {
    sp_node def;
    sp_value *inputs; /* def.inputs, which the graph owns and passes may change */
    sp_value output;  /* the first */
    int output_count;
    /* Windows with a filter: the first node that has the same weights and op, and its plan if that
     * was packed ahead. The first node owns the plan. */
    int weights_owner;
    sp_plan *packed;
} sp_node_entry;

/* Input number `index`, or SP_NO_VALUE if it is absent. */
static inline sp_value sp_input_of(const sp_node_entry *node, int index)
{
    return index < node->def.input_count ? node->inputs[index] : SP_NO_VALUE;
}

/* A value during a run. */
typedef struct sp_tensor {
    const sp_tensor_type *type;
    char *data;
    bool channels_last; /* axis 1 is stored as the innermost one */
} sp_tensor;

/* A node during a run, together with any later ones that were fused into it. */
typedef struct sp_task {
    const sp_node_entry *node;
    sp_value output;      /* in place of the node's first */
    sp_epilogue epilogue; /* its `other` is set only during the run */
    sp_value other;       /* the value that the epilogue adds, if any */
    sp_plan *plan;        /* of a window */
    bool owns_plan;
    double work; /* as for sp_plan_work() */
} sp_task;

typedef struct sp_run {
    const sp_tensor *tensors; /* by value */
    const sp_run_options *options;
    sp_meter *meter;
    sp_error *error;
} sp_run;

/* Sets the types of the node's outputs in `types`, which is indexed by value. Any size of an input
 * may be SP_ANY_SIZE. */
typedef bool sp_infer_function(const sp_node_entry *node, sp_tensor_type *types, sp_error *error);

/* Its outputs are not empty. It need not report that the meter has stopped. */
typedef bool sp_run_function(const sp_task *task, const sp_run *run);

/* How a kind of node deals with values that are stored channels last. */
typedef enum sp_layout_rule {
    SP_NEEDS_ROW_MAJOR,  /* of its first input, unless it is a channels-first window */
    SP_READS_ANY_LAYOUT, /* and writes row-major */
    SP_KEEPS_LAYOUT,     /* it reads any, and its output is stored like its inputs */
} sp_layout_rule;

typedef struct sp_node_class {
    const char *name;
    int least_inputs, most_inputs;

    sp_infer_function *infer;
    sp_run_function *run; /* NULL if compiling replaces the node */
    sp_layout_rule layout_rule;
    bool takes_epilogue;
    bool works_in_place; /* its output may overwrite an input that is stored alike */
    bool has_weights;    /* the inputs after the first must be constant, except for indices */
} sp_node_class;

/* ---- Shapes ---- */

/* The number of elements, which sticks at SP_SIZE_LIMIT, or SP_ANY_SIZE if that is not known. */
int64_t sp_shape_count(const sp_shape *shape);
bool sp_shapes_equal(const sp_shape *a, const sp_shape *b);
int64_t sp_type_bytes(const sp_tensor_type *type); /* for a known shape */

/* For messages: "[1, 3, -1]". */
typedef struct sp_shape_text {
    char text[SP_MAX_AXES * 22 + 3];
} sp_shape_text;
sp_shape_text sp_describe_shape(const sp_shape *shape);

/* The tensor's axes, from the outermost in memory to the innermost. */
void sp_tensor_order(const sp_tensor *tensor, int order[SP_MAX_AXES]);

/* The distance between neighbours along each axis, in elements. */
void sp_tensor_steps(const sp_tensor *tensor, int64_t steps[SP_MAX_AXES]);

#endif
