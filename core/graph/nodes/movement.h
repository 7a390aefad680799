/* Nodes that only move elements. */
#ifndef SP_GRAPH_MOVEMENT_H
#define SP_GRAPH_MOVEMENT_H

#include "core/graph/node.h"

enum { SP_PAD_AMOUNTS = 1, SP_PAD_FILL_VALUE };

sp_infer_function sp_infer_pad, sp_infer_concat, sp_infer_blocks;
sp_prepare_function sp_prepare_concat;
sp_run_function sp_run_copy, sp_run_pad, sp_run_concat, sp_run_blocks;

/* Puts a valid pad node's parameters into its own fields. False if they are not known. */
bool sp_resolve_pad(const sp_node_entry *node, const sp_inference *facts, sp_node *pad_out);

/* A pad that adds no cell is a view of its input. */
sp_view_function sp_view_cropped;

#endif
