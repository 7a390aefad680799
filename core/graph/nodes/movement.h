/* Nodes that only move elements. */
#ifndef SP_GRAPH_MOVEMENT_H
#define SP_GRAPH_MOVEMENT_H

#include "core/graph/node.h"

sp_infer_function sp_infer_pad, sp_infer_concat, sp_infer_transpose, sp_infer_reshape;
sp_run_function sp_run_pad, sp_run_concat, sp_run_transpose, sp_run_reshape;

#endif
