/* The orders in which a node's tensors must be stored. Both are for the kinds that read one dense
 * input: those with SP_READS_DENSE, SP_READS_RUNS or SP_READS_ROWS. */
#ifndef SP_GRAPH_ORDERS_H
#define SP_GRAPH_ORDERS_H

#include "core/graph/node.h"

/* The order nearest to that of `steps` that suits the node. */
sp_order sp_input_order(const sp_node_entry *node, const sp_shape *shape, const int64_t *steps);

/* `input` and `order` describe the input. */
sp_order sp_output_order(const sp_node_entry *node, const sp_shape *input, sp_order order);

#endif
