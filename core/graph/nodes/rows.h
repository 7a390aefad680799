/* Nodes that normalize each row of their input, where a row spans the node's axes. */
#ifndef SP_GRAPH_ROWS_H
#define SP_GRAPH_ROWS_H

#include "core/graph/node.h"

sp_infer_function sp_infer_rows;
sp_prepare_function sp_prepare_softmax;
sp_run_function sp_run_softmax, sp_run_layer_norm, sp_run_local_norm;

/* How many elements a window of a local norm spans, at most. */
double sp_local_window(const sp_node *def, const sp_shape *shape);

#endif
