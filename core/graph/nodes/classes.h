/* The table of node kinds. */
#ifndef SP_GRAPH_CLASSES_H
#define SP_GRAPH_CLASSES_H

#include "core/graph/node.h"

extern const sp_node_class sp_node_classes[SP_NODE_AFFINE + 1];

static inline const sp_node_class *sp_class_of(const sp_node_entry *node)
{
    return &sp_node_classes[node->def.kind];
}

/* Infers the node's outputs, checks their sizes, and names the node in any error. */
bool sp_infer_node(const sp_node_entry *node, sp_tensor_type *types, sp_error *error);

/* Puts the node's name before the message of `error`, which may be NULL. Returns false. */
bool sp_name_node_in_error(const sp_node_entry *node, sp_error *error);

/* Runs the task unless its output is empty. Fails if the meter stops. */
bool sp_run_task(const sp_task *task, const sp_run *run);

#endif
