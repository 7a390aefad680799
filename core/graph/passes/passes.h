/* The passes that compile a graph. Each rewrites the program, and on failure sets the graph's. */
#ifndef SP_GRAPH_PASSES_H
#define SP_GRAPH_PASSES_H

#include "core/graph/graph.h"

typedef struct sp_compiler {
    sp_graph *graph;
    sp_plan_options options; /* with the graph's allocator */
    sp_meter meter;
} sp_compiler;

/* A pass finds every value's `readers` and `producer` up to date. It may leave nodes that nothing
 * reads any more. It need not report that the meter has stopped. */
typedef bool sp_pass_function(sp_compiler *compiler);

sp_pass_function sp_fold_constants, sp_fold_padding, sp_lower_batch_norms, sp_choose_layouts,
    sp_pack_weights;

/* The node that computes `value`, if nothing but one other node reads that. Otherwise NULL. */
static inline sp_node_entry *sp_private_producer(const sp_graph *graph, sp_value value)
{
    const sp_value_entry *entry = &graph->values[value];
    return entry->readers == 1 && entry->producer >= 0 ? &graph->program.items[entry->producer]
                                                       : NULL;
}

#endif
