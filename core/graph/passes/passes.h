/* The passes that compile a graph. Each rewrites the program, and on failure sets the graph's. */
#ifndef SP_GRAPH_PASSES_H
#define SP_GRAPH_PASSES_H

#include "core/graph/graph.h"

typedef struct sp_compiler {
    sp_graph *graph;
    sp_plan_options options; /* with the graph's allocator */
    sp_meter meter;
    int64_t folded_bytes;
} sp_compiler;

/* A pass finds every value's `readers` and `producer` up to date. It may leave nodes that nothing
 * reads any more. It need not report that the meter has stopped. */
typedef bool sp_pass_function(sp_compiler *compiler);

sp_pass_function sp_fuse_quantized, sp_fold_constants, sp_simplify_nodes, sp_fold_padding,
    sp_lower_batch_norms, sp_choose_layouts, sp_pack_weights;

static inline bool sp_is_constant(const sp_graph *graph, sp_value value)
{
    return graph->values[value].origin == SP_CONSTANT;
}

/* Whether the node is a matrix product that a window could do, once its constants are folded. */
bool sp_can_lower_matmul(const sp_graph *graph, const sp_node_entry *node);

/* The node that computes `value`, or NULL. */
static inline sp_node_entry *sp_producer_of(const sp_graph *graph, sp_value value)
{
    int producer = graph->values[value].producer;
    return producer >= 0 ? &graph->program.items[producer] : NULL;
}

/* The node that computes `value`, if nothing but one other node reads that. Otherwise NULL. */
static inline sp_node_entry *sp_private_producer(const sp_graph *graph, sp_value value)
{
    return graph->values[value].readers == 1 ? sp_producer_of(graph, value) : NULL;
}

/* A convolution whose output reaches a value unchanged, or through one transpose, and which
 * nothing else reads on the way. */
typedef struct sp_linear_source {
    sp_node_entry *conv;            /* NULL if there is none */
    const sp_node_entry *transpose; /* may be NULL */
    int axis;                       /* of the value, along which the convolution's channels run */
} sp_linear_source;

sp_linear_source sp_find_convolution(const sp_graph *graph, sp_value value);

#endif
