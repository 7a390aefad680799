/* A graph's program, planned for inputs of particular shapes. */
#ifndef SP_RUNTIME_H
#define SP_RUNTIME_H

#include "core/graph/graph.h"

/* A value is elements of its base, which is the value that has the memory. */
typedef struct sp_view {
    sp_value base;
    sp_strides strides;
    /* While arranging. */
    bool is_private; /* it is all of its base, which nothing else reads */
    sp_value copy;   /* the latest copy of it in another order */
} sp_view;

/* Where a base lies, and how long it must stay there. */
typedef struct sp_placement {
    const void *data;          /* of a constant or a known value */
    int input, output;         /* its number from 1 among the caller's tensors, or 0 */
    int64_t offset, bytes;     /* otherwise, within the workspace */
    int first_task, last_task; /* the one that writes it or -1, and the last that reads it */
    sp_value next;             /* while placing: the base after it in the workspace */
} sp_placement;

/* It lies in one block with its arrays. Its values are the graph's, and then copies of those. */
struct sp_runtime {
    const sp_graph *graph;
    sp_allocator allocator;
    sp_inference facts;
    sp_view *views;           /* by value */
    sp_placement *placements; /* by value */
    int value_count;
    sp_task *tasks;
    int task_count;
    sp_value *task_inputs; /* the part of their common array that no task has taken yet */
    int most_inputs;       /* of any task */
    int64_t workspace_bytes;
    double work;
};

enum { SP_MOST_COPIES = 3 }; /* that arranging adds for one node, each with a task and a value */

static inline bool sp_is_in_workspace(const sp_placement *placement)
{
    return placement->first_task >= 0 && !placement->output;
}

/* Whether the two have one shape, and their elements lie alike. */
static inline bool sp_are_stored_alike(const sp_runtime *runtime, sp_value a, sp_value b)
{
    const sp_shape *shape = &runtime->facts.types[a].shape;
    return sp_shapes_equal(shape, &runtime->facts.types[b].shape) &&
           sp_same_steps(shape, runtime->views[a].strides.steps, runtime->views[b].strides.steps);
}

/* Decides how each value is stored, and lists the tasks. Needs the facts. */
void sp_arrange_tasks(sp_runtime *runtime);

/* Makes the node part of the task that computes one of its inputs, if it can be. That task then
 * becomes the last, and its old place has no node. */
bool sp_fuse_node(sp_runtime *runtime, const sp_node_entry *node);

/* Gives each base between the tasks a place in the workspace, and sets the workspace's size. */
void sp_place_values(sp_runtime *runtime, sp_meter *meter);

#endif
