/* Runs a runtime's tasks in order. */
#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

#include <math.h>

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

/* Turns the progress of each task into that of the whole run. */
typedef struct progress {
    const sp_run_options *caller;
    double before, share; /* fractions of the run: what is finished, and the current task */
    double within;        /* the current task's own progress */
} progress;

static bool report_and_ask(void *context, int worker)
{
    const progress *p = context;
    if (worker == 0)
        *p->caller->progress = fmin(p->before + p->share * p->within, 1);
    return !p->caller->proceed || p->caller->proceed(p->caller->context, worker);
}

static bool run_tasks(const sp_runtime *runtime, const sp_tensor *tensors,
                      const sp_run_options *caller, sp_error *error)
{
    progress p = {caller};
    sp_run_options options = *caller;
    if (caller->progress) {
        options.proceed = report_and_ask;
        options.context = &p;
        options.progress = &p.within;
    }
    sp_meter meter = {options.proceed, options.context};
    const sp_run run = {tensors, &options, &meter, error};
    for (int i = 0; i < runtime->task_count; i++) {
        p.before += p.share;
        p.share = runtime->tasks[i].work / fmax(runtime->work, 1);
        p.within = 0;
        if (!sp_run_task(&runtime->tasks[i], &run))
            return false;
    }
    if (caller->progress)
        *caller->progress = 1;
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

    bool ran = bind(&graph->inputs, inputs, "input", tensors, error);
    if (ran)
        ran = bind(&graph->outputs, (const void *const *)outputs, "output", tensors, error);
    if (ran)
        ran = run_tasks(runtime, tensors, &chosen, error);
    sp_release(&chosen.allocator, tensors);
    return ran;
}
