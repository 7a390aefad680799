/* Matrix products. Compiling makes a window of each whose right side is a constant matrix. */
#ifndef SP_GRAPH_MATMUL_H
#define SP_GRAPH_MATMUL_H

#include "core/graph/node.h"

sp_infer_function sp_infer_matmul;
sp_run_function sp_run_matmul;

/* Multiply-adds, for known shapes. */
double sp_matmul_work(const sp_node_entry *node, const sp_inference *facts);

/* Turns the node into the window that does the same, if its other inputs are constants and its
 * right side is a matrix. */
void sp_lower_matmul(sp_node_entry *node);

#endif
