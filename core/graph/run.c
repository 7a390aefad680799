/* Runs a runtime's tasks in order. */
#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/engine/threads.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* The memory of one run. */
typedef struct memory {
    const void *const *inputs;
    void *const *outputs;
    char *workspace;
    sp_tensor *operands; /* of the current task */
} memory;

static bool check_given(const sp_runtime *runtime, const sp_value_list *list,
                        const void *const *data, const char *what, sp_error *error)
{
    for (int i = 0; i < list->count; i++)
        if ((!data || !data[i]) && sp_shape_count(&runtime->facts.types[list->items[i]].shape) > 0)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "%s %d is NULL", what, i);
    return true;
}

static sp_tensor find_tensor(const sp_runtime *runtime, const memory *m, sp_value value)
{
    if (!value)
        return (sp_tensor){0};
    const sp_view *view = &runtime->views[value];
    const sp_placement *base = &runtime->placements[view->base];
    sp_tensor tensor = {&runtime->facts.types[value], m->workspace + base->offset};
    assert(m->outputs || !base->output); /* check_given() has seen to it */
    /* Inputs and constants are never written through these pointers. */
    if (base->data)
        tensor.data = (char *)base->data;
    else if (base->output)
        tensor.data = m->outputs[base->output - 1];
    else if (base->input && sp_shape_count(&tensor.type->shape) > 0)
        tensor.data = (char *)m->inputs[base->input - 1];
    tensor.data += view->strides.first * (int64_t)sp_dtype_size(tensor.type->dtype);
    memcpy(tensor.steps, view->strides.steps, sizeof tensor.steps);
    return tensor;
}

static void find_operands(const sp_runtime *runtime, const memory *m, const sp_task *task,
                          sp_run *run)
{
    for (int i = 0; i < task->node->def.input_count; i++)
        m->operands[i] = find_tensor(runtime, m, task->inputs[i]);
    for (int i = 0; i < 2; i++)
        run->outputs[i] =
            find_tensor(runtime, m, i < task->node->output_count ? task->output + i : SP_NO_VALUE);
    run->other = find_tensor(runtime, m, task->other).data;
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

static bool run_tasks(const sp_runtime *runtime, const memory *m, const sp_run_options *caller,
                      sp_error *error)
{
    progress p = {caller};
    sp_run_options options = *caller;
    if (caller->progress) {
        options.proceed = report_and_ask;
        options.context = &p;
        options.progress = &p.within;
    }
    sp_meter meter = {options.proceed, options.context};
    sp_run run = {m->operands, .facts = &runtime->facts, &options, &meter, error};
    for (int i = 0; i < runtime->task_count; i++) {
        p.before += p.share;
        p.share = runtime->tasks[i].work / fmax(runtime->work, 1);
        p.within = 0;
        find_operands(runtime, m, &runtime->tasks[i], &run);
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
    if (!check_given(runtime, &graph->inputs, inputs, "input", error))
        return false;
    if (!check_given(runtime, &graph->outputs, (const void *const *)outputs, "output", error))
        return false;
    int64_t table_bytes =
        sp_round_up((runtime->most_inputs + 1) * (int64_t)sizeof(sp_tensor), SP_ALIGNMENT);
    sp_tensor *operands =
        sp_allocate(&chosen.allocator, (size_t)(table_bytes + runtime->workspace_bytes));
    if (!operands)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the values between nodes");
    const memory m = {inputs, outputs, (char *)operands + table_bytes, operands};
    sp_begin_series(chosen.threads, runtime->work);
    bool ran = run_tasks(runtime, &m, &chosen, error);
    sp_end_series(chosen.threads, runtime->work);
    sp_release(&chosen.allocator, operands);
    return ran;
}
