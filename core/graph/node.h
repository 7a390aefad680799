/* A node, and what each kind of node must provide. */
#ifndef SP_GRAPH_NODE_H
#define SP_GRAPH_NODE_H

#include "core/base/meter.h"
#include "core/graph/tensor.h"

/* Kinds that only compiling and reshaping make. */
#define SP_NODE_AFFINE SP_NODE_KIND_COUNT /* x, mean, factor, bias: (x - mean) x factor + bias */
#define SP_NODE_COPY (SP_NODE_KIND_COUNT + 1) /* x, stored in another order */

typedef struct sp_node_entry {
    sp_node def;
    sp_value *inputs; /* def.inputs, which the graph owns and passes may change */
    sp_value output;  /* the first */
    int output_count;

    /* Of a quantized cast that stands for several nodes; the graph keeps it. Otherwise NULL. */
    const struct sp_byte_table *table;

    /* The rest is for windows. */
    bool is_matmul; /* it was a matrix product, and sees x as a row of cells and b as one tap */
    bool reads_last, writes_last; /* a channels-first op whose tensors are stored channels last */
    /* With a filter: the first node that has the same weights and op, and its plan if that was
     * packed ahead. The first node owns the plan. */
    int weights_owner;
    bool shares_filter; /* another node reads it too */
    sp_plan *packed;
} sp_node_entry;

/* Input number `index`, or SP_NO_VALUE if it is absent. */
static inline sp_value sp_input_of(const sp_node_entry *node, int index)
{
    return index < node->def.input_count ? node->inputs[index] : SP_NO_VALUE;
}

/* A node during a run, together with any later ones that were fused into it. */
typedef struct sp_task {
    const sp_node_entry *node;
    sp_value *inputs;             /* the node's, or copies of them in another order */
    sp_value output;              /* the first */
    sp_epilogue epilogue;         /* its `other` is set only during the run */
    sp_value other;               /* the value that the epilogue adds, if any */
    const sp_node *activation;    /* a function node that follows the epilogue, or NULL */
    bool reads_last, writes_last; /* as for the node */
    sp_plan *plan;                /* of a window */
    bool owns_plan;
    void *state; /* one block, from the kind's `prepare` */
    double work; /* as for sp_plan_work() */
} sp_task;

/* What one task works on. Each output is dense. */
typedef struct sp_run {
    const sp_tensor *inputs; /* the type of an absent one is NULL */
    sp_tensor outputs[2];
    const void *other;
    const sp_inference *facts;
    const sp_run_options *options;
    sp_meter *meter;
    sp_error *error;
} sp_run;

typedef struct sp_preparation {
    const sp_inference *facts;
    const sp_allocator *allocator;
    sp_meter *meter;
    sp_error *error;
} sp_preparation;

/* Sets the types of the node's outputs in `facts`. Any size of an input may be SP_ANY_SIZE, and a
 * parameter need not be known. */
typedef bool sp_infer_function(const sp_node_entry *node, const sp_inference *facts,
                               sp_error *error);

/* Finds the output's elements among the input's. False if no steps can describe them. The output is
 * not empty. */
typedef bool sp_view_function(const sp_node_entry *node, const sp_inference *facts,
                              const sp_strides *input, sp_strides *output_out);

/* For these two the output is not empty. They need not report that the meter has stopped. */
typedef bool sp_prepare_function(sp_task *task, const sp_preparation *preparation);
typedef bool sp_run_function(const sp_task *task, const sp_run *run);

/* How a kind of node needs its inputs to be stored. Unless noted, its output is stored in the order
 * of its largest input. */
typedef enum sp_layout_rule {
    SP_READS_ANY_STEPS,
    SP_VIEWS_INPUT,      /* it has no task: its output is elements of its input */
    SP_READS_DENSE,      /* in any order */
    SP_READS_RUNS,       /* dense, with the node's axes side by side */
    SP_READS_ROWS,       /* dense, with the node's axes innermost */
    SP_READS_ROW_MAJOR,  /* and writes it */
    SP_READS_AS_WINDOW,  /* channels first or last, and writes one of the two */
    SP_WRITES_ANY_ORDER, /* it reads any steps, and writes what its readers want */
} sp_layout_rule;

typedef struct sp_node_class {
    const char *name;
    int least_inputs, most_inputs; /* inputs after the least may be absent, except in a concat */
    sp_infer_function *infer;
    sp_run_function *run; /* NULL for a view, or if compiling replaces the node */
    sp_layout_rule layout_rule;
    sp_view_function *view;
    sp_prepare_function *prepare; /* may be NULL */
    unsigned parameters;          /* a bit for each input that is one */
    bool takes_epilogue;
    bool works_in_place; /* its output may overwrite an input that is stored alike */
    bool has_weights;    /* the inputs after the first must be constant, except for indices */
    bool may_be_quantized;
} sp_node_class;

#endif
