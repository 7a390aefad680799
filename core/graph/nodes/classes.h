/* The table of node kinds. */
#ifndef SP_GRAPH_CLASSES_H
#define SP_GRAPH_CLASSES_H

#include "core/graph/node.h"

extern const sp_node_class sp_node_classes[SP_NODE_COPY + 1];

static inline const sp_node_class *sp_class_of(const sp_node_entry *node)
{
    return &sp_node_classes[node->def.kind];
}

static inline bool sp_is_parameter(const sp_node_entry *node, int input)
{
    return input < SP_MAX_AXES && sp_class_of(node)->parameters >> input & 1;
}

/* Whether a run needs the input's elements, beyond what is known ahead of it. */
static inline bool sp_reads_data(const sp_node_entry *node, int input)
{
    return node->def.kind != SP_NODE_SHAPE && !sp_is_parameter(node, input);
}

/* How many inputs come before the first parameter. */
int sp_count_operands(const sp_node_entry *node);

/* Infers the node's outputs, checks their sizes, and names the node in any error. */
bool sp_infer_node(const sp_node_entry *node, const sp_inference *facts, sp_error *error);

/* Puts the node's name before the message of `error`, which may be NULL. Returns false. */
bool sp_name_node_in_error(const sp_node_entry *node, sp_error *error);

/* These do nothing if the task's output is empty. They fail if the meter stops. */
bool sp_prepare_task(sp_task *task, const sp_preparation *preparation);
bool sp_run_task(const sp_task *task, const sp_run *run);

#endif
