/* Nodes that make indices and sizes, or look elements up by them. */
#ifndef SP_GRAPH_INDEXING_H
#define SP_GRAPH_INDEXING_H

#include "core/graph/node.h"

sp_infer_function sp_infer_shape, sp_infer_range, sp_infer_gather;
sp_run_function sp_run_shape, sp_run_range, sp_run_gather;

#endif
