/* Makes a runtime: shapes, then tasks, their plans and their memory. */
#include "core/base/memory.h"
#include "core/graph/nodes/window.h"
#include "core/graph/runtime.h"

#include <string.h>

#define WORK_PER_BYTE 4.0 /* that a node other than a window reads or writes */

static sp_runtime *allocate_runtime(const sp_graph *graph, const sp_allocator *allocator)
{
    size_t values = (size_t)graph->value_count;
    size_t bytes = sizeof(sp_runtime) + values * (sizeof(sp_tensor_type) + sizeof(sp_placement)) +
                   (size_t)graph->program.count * sizeof(sp_task);
    sp_runtime *runtime = sp_allocate(allocator, bytes);
    if (!runtime)
        return NULL;
    *runtime = (sp_runtime){graph, *allocator, .types = (sp_tensor_type *)(runtime + 1)};
    runtime->placements = (sp_placement *)(runtime->types + values);
    runtime->tasks = (sp_task *)(runtime->placements + values);
    return runtime;
}

/* The program has lost the checks of the nodes that were folded, so the definition comes first. */
static bool infer_types(sp_runtime *runtime, const sp_shape *inputs, sp_error *error)
{
    const sp_graph *graph = runtime->graph;
    memcpy(runtime->types, graph->types, (size_t)graph->value_count * sizeof *runtime->types);
    if (!sp_infer_list(graph, &graph->defined, inputs, runtime->types, error))
        return false;
    return sp_infer_list(graph, &graph->program, inputs, runtime->types, error);
}

/* The latest earlier task with the same weights, if its input has the same shape too. */
static const sp_task *find_task_with_same_plan(const sp_runtime *runtime, const sp_task *task)
{
    const sp_node_entry *node = task->node;
    sp_value filter = sp_filter_of(node);
    if (!filter || runtime->graph->values[filter].readers == 1)
        return NULL;
    for (const sp_task *earlier = task; earlier-- > runtime->tasks;)
        if (earlier->node->weights_owner == node->weights_owner)
            return sp_shapes_equal(&runtime->types[earlier->node->inputs[SP_WINDOW_INPUT]].shape,
                                   &runtime->types[node->inputs[SP_WINDOW_INPUT]].shape)
                       ? earlier
                       : NULL;
    return NULL;
}

static bool plan_window(const sp_runtime *runtime, sp_task *task, const sp_plan_options *options,
                        sp_error *error)
{
    const sp_graph *graph = runtime->graph;
    const sp_node_entry *node = task->node;
    const sp_task *earlier = find_task_with_same_plan(runtime, task);
    if (earlier) {
        task->plan = earlier->plan;
        return true;
    }
    sp_op op;
    sp_stored_window_op(graph, node, runtime->types, &op);
    const int64_t sizes[SP_MAX_RANK] = {op.axes[0].input, op.axes[1].input, op.axes[2].input};
    task->owns_plan = true;
    task->plan = node->packed ? sp_plan_resize(node->packed, op.batch, sizes, options, error)
                              : sp_plan_window(graph, node, op, options, error);
    return task->plan != NULL;
}

static bool plan_tasks(sp_runtime *runtime, const sp_plan_options *options, sp_error *error)
{
    sp_meter meter = {options->proceed, options->context};
    sp_fuse_tasks(runtime);
    sp_place_values(runtime, &meter);
    for (int i = 0; i < runtime->task_count && sp_may_proceed(&meter); i++) {
        sp_task *task = &runtime->tasks[i];
        bool is_window = task->node->def.kind == SP_NODE_WINDOW;
        if (is_window && !plan_window(runtime, task, options, error))
            return false;
        /* Tensors of the output's size that are read or written, beyond what a plan counts. */
        int streams = task->other != SP_NO_VALUE;
        if (!is_window)
            streams += task->node->def.input_count > 1 ? 3 : 2;
        task->work = streams * WORK_PER_BYTE * (double)sp_type_bytes(&runtime->types[task->output]);
        task->work += is_window ? sp_plan_work(task->plan) : 0;
        runtime->work += task->work;
    }
    if (meter.stopped)
        return sp_fail(error, SP_STOPPED, NULL, "the planning was stopped");
    return true;
}

sp_runtime *sp_graph_reshape(const sp_graph *graph, const sp_shape *inputs,
                             const sp_plan_options *options, sp_error *error)
{
    if (!sp_graph_check(graph, error))
        return NULL;
    if (!graph->compiled) {
        sp_fail(error, SP_VALUE_ERROR, NULL, "the graph has not been compiled");
        return NULL;
    }
    sp_plan_options chosen = options ? *options : (sp_plan_options){0};
    chosen.resizable = false;
    chosen.cold |= graph->program.count > 1;
    sp_runtime *runtime = allocate_runtime(graph, &chosen.allocator);
    if (!runtime) {
        sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the runtime");
        return NULL;
    }
    bool planned = infer_types(runtime, inputs, error);
    if (planned)
        planned = plan_tasks(runtime, &chosen, error);
    if (planned)
        return runtime;
    sp_runtime_destroy(runtime);
    return NULL;
}

void sp_runtime_destroy(sp_runtime *runtime)
{
    if (!runtime)
        return;
    for (int i = 0; i < runtime->task_count; i++)
        if (runtime->tasks[i].owns_plan)
            sp_plan_destroy(runtime->tasks[i].plan);
    const sp_allocator allocator = runtime->allocator;
    sp_release(&allocator, runtime);
}

sp_tensor_type sp_runtime_output_type(const sp_runtime *runtime, int output)
{
    const sp_value_list *outputs = &runtime->graph->outputs;
    bool exists = output >= 0 && output < outputs->count;
    return runtime->types[exists ? outputs->items[output] : SP_NO_VALUE];
}

double sp_runtime_work(const sp_runtime *runtime)
{
    return runtime->work;
}

size_t sp_runtime_memory(const sp_runtime *runtime)
{
    return (size_t)runtime->workspace_bytes;
}
