/* Works out the types of a graph's values, and the elements of those that are known. */
#ifndef SP_GRAPH_INFER_H
#define SP_GRAPH_INFER_H

#include "core/graph/graph.h"

/* No size may be below `least`. */
bool sp_check_shape(const sp_shape *shape, int64_t least, sp_error *error);

/* For one node, or for all that were defined. An output that is known already is not computed
 * again. The facts need no contents unless the graph has parameters. */
bool sp_infer_values(const sp_node_entry *node, const sp_inference *facts, sp_error *error);
bool sp_infer_nodes(const sp_graph *graph, const sp_inference *facts, sp_error *error);

#endif
