/* A pipeline as its graph's nodes, which are run one at a time and on any values. Nodes, unlike
 * steps, show what lies between a convolution and an activation that a file has fused into it. */
#ifndef API_PORTS_NETWORK_H
#define API_PORTS_NETWORK_H

#include "api/models/evaluation.h"

/* One value of the graph. */
typedef struct vertex {
    const sp_node *node; /* NULL for an input or a constant; a window includes its Pad node */
    int output;          /* which of the node's outputs it is */
    const step *step;    /* the one that it is a part of */
    const call *window;  /* the step's, if this node does its work */
    sp_scaling scaling;  /* the scale is 0 unless it is quantized */
    tensor given;        /* an input or a constant, with its data */

    bool varies; /* it depends on the values of the inputs */
    bool is_output;
    int readers;
    sp_value last_reader;
    /* If it is a function of one earlier value, cell by cell, that value. Otherwise itself. */
    sp_value argument;
    bool is_activation;          /* that function is not linear */
    bool ends_function;          /* something reads it that is no part of that function */
    bool is_about_to_be_rounded; /* only a quantize node reads it */
} vertex;

/* How exactly a network computes, from the finest to the coarsest. */
typedef enum grade { GRADE_FLOAT32, GRADE_FLOAT16, GRADE_BFLOAT16, GRADE_QUANTIZED } grade;

typedef struct network {
    api_job *job;
    const evaluation *e;
    vertex *vertices; /* by sp_value */
    int vertex_count;
    sp_value *order; /* the inputs, and the values that vary and that some layer needs */
    int count;
    grade grade;
} network;

/* The evaluation's inputs must have values. */
bool network_open(evaluation *e, network *n);

/* A value that could not be computed is a zeroed tensor. */
static inline bool is_missing(const tensor *t)
{
    return t->rank == 0 && !t->data;
}

/* RUN_MISFITS: the node cannot take these operands. Only RUN_FAILS sets the job's error. */
typedef enum run_status { RUN_FAILS, RUN_MISFITS, RUN_DONE } run_status;

/* Runs `node`, which is that of `value` or an altered copy, on a tensor for each of its inputs. */
run_status network_run_node(const network *n, sp_value value, const sp_node *node,
                            const tensor *const *operands, tensor *output_out);

/* Runs a node that has no other input than `x`, and is in no network. */
run_status network_run_alone(api_job *job, sp_node node, const tensor *x, tensor *output_out);

/* Returns a tensor for each sp_value, of which all but the inputs and constants are missing. */
tensor *network_begin_values(const network *n);

/* Computes one of those values from the others. It stays missing if its node cannot run. */
bool network_compute(const network *n, sp_value value, tensor *values);

/* Computes every value, and returns them by sp_value. Unless it `keeps_all`, all but the outputs
 * are missing by the end. NULL on failure. */
tensor *network_run(const network *n, bool keeps_all);

/* Gives `to` the padding, strides, dilations, ceil mode and divisor of `from`. */
void network_copy_geometry(sp_op *to, const sp_op *from);

/* Whether the node sums or compares many cells or channels. Depths are counted in such nodes. */
static inline bool vertex_mixes(const vertex *v)
{
    if (!v->node)
        return false;
    if (v->node->kind == SP_NODE_REDUCE) /* Extremes may only serve to quantize a value. */
        return v->node->reduce.kind == SP_REDUCE_MEAN || v->node->reduce.kind == SP_REDUCE_SUM;
    return v->node->kind == SP_NODE_WINDOW || v->node->kind == SP_NODE_MATMUL;
}

static inline int vertex_input_count(const vertex *v)
{
    return v->node ? v->node->input_count : 0;
}

/* Whether the node only moves, copies or converts elements. */
bool vertex_only_moves(const vertex *v);

/* The constant filter of a convolution or a matrix product, or NULL. */
const tensor *network_filter(const network *n, sp_value value);

#endif
