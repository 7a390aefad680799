/* A graph's program, planned for inputs of particular shapes. */
#ifndef SP_RUNTIME_H
#define SP_RUNTIME_H

#include "core/graph/graph.h"

/* Where a value lies in a run's workspace, and how long it must stay there. */
typedef struct sp_placement {
    int64_t offset, bytes;
    int last_task;    /* the last that reads it */
    bool is_external; /* an input, an output or a constant, which has memory of its own */
    sp_value next;    /* while placing: the value after it in the workspace */
} sp_placement;

/* It lies in one block with its arrays. */
struct sp_runtime {
    const sp_graph *graph;
    sp_allocator allocator;
    sp_tensor_type *types;    /* by value */
    sp_placement *placements; /* by value */
    sp_task *tasks;
    int task_count;
    int64_t workspace_bytes;
    double work;
};

static inline bool sp_are_stored_alike(const sp_runtime *runtime, sp_value a, sp_value b)
{
    return sp_shapes_equal(&runtime->types[a].shape, &runtime->types[b].shape) &&
           runtime->graph->values[a].channels_last == runtime->graph->values[b].channels_last;
}

/* Makes a task of each node, except that a sum or a clip joins the task that makes its input where
 * it can. Needs the types. */
void sp_fuse_tasks(sp_runtime *runtime);

/* Gives each value between the tasks a place in the workspace, and sets the workspace's size. */
void sp_place_values(sp_runtime *runtime, sp_meter *meter);

#endif
