/* Reductions over some axes. */
#ifndef SP_GRAPH_REDUCE_H
#define SP_GRAPH_REDUCE_H

#include "core/graph/node.h"

sp_infer_function sp_infer_reduce;
sp_run_function sp_run_reduce;

/* The order in which the output must be stored, for a dense input in `order`. */
sp_order sp_reduced_order(const sp_node *def, const sp_shape *input, sp_order order);

#endif
