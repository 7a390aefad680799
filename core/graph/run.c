/* Runs a runtime's tasks in order. */
#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

/* Gives the listed values the caller's memory. */
static bool bind(const sp_value_list *list, const void *const *data, const char *what,
                 sp_tensor *tensors, sp_error *error)
{
    for (int i = 0; i < list->count; i++) {
        sp_tensor *tensor = &tensors[list->items[i]];
        if (data && data[i])
            tensor->data = (char *)data[i]; /* an input is never written through it */
        else if (sp_shape_count(&tensor->type->shape) > 0)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "%s %d is NULL", what, i);
    }
    return true;
}

bool sp_runtime_run(const sp_runtime *runtime, const void *const *inputs, void *const *outputs,
                    const sp_run_options *options, sp_error *error)
{
    const sp_graph *graph = runtime->graph;
    const sp_run_options chosen = options ? *options : (sp_run_options){0};
    if (chosen.epilogue)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "a graph takes no epilogue; add nodes instead");
    int64_t table_bytes =
        sp_round_up(graph->value_count * (int64_t)sizeof(sp_tensor), SP_ALIGNMENT);
    sp_tensor *tensors =
        sp_allocate(&chosen.allocator, (size_t)(table_bytes + runtime->workspace_bytes));
    if (!tensors)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the values between nodes");
    char *workspace = (char *)tensors + table_bytes;
    for (sp_value value = 0; value < graph->value_count; value++) {
        const sp_value_entry *entry = &graph->values[value];
        char *data =
            entry->data ? (char *)entry->data : workspace + runtime->placements[value].offset;
        tensors[value] = (sp_tensor){&runtime->types[value], data, entry->channels_last};
    }

    sp_meter meter = {chosen.proceed, chosen.context};
    const sp_run run = {tensors, &chosen, &meter, error};
    bool ran = bind(&graph->inputs, inputs, "input", tensors, error);
    if (ran)
        ran = bind(&graph->outputs, (const void *const *)outputs, "output", tensors, error);
    for (int i = 0; ran && i < runtime->task_count; i++)
        ran = sp_run_task(&runtime->tasks[i], &run);
    sp_release(&chosen.allocator, tensors);
    return ran;
}
