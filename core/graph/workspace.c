/* Values share one workspace. Each takes the first gap that it fits, which is often memory that an
 * earlier task has just read, and so is still in cache. An element-wise task overwrites an input
 * that nothing reads afterwards. */
#include "core/base/arith.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

static void find_last_readers(sp_runtime *runtime)
{
    const sp_graph *graph = runtime->graph;
    sp_placement *placements = runtime->placements;
    for (sp_value value = 0; value < graph->value_count; value++)
        placements[value] =
            (sp_placement){.is_external = graph->values[value].origin != SP_COMPUTED};
    for (int i = 0; i < graph->outputs.count; i++)
        placements[graph->outputs.items[i]].is_external = true;
    for (int i = 0; i < runtime->task_count; i++) {
        const sp_task *task = &runtime->tasks[i];
        for (int k = 0; k < task->node->output_count; k++)
            placements[task->output + k].last_task = i;
        for (int k = 0; k < task->node->def.input_count; k++)
            placements[task->node->inputs[k]].last_task = i;
        placements[task->other].last_task = i;
    }
}

/* `live` begins a list of the values in the workspace, by offset. */
static void place(sp_runtime *runtime, sp_value *live, sp_value value, int task, sp_meter *meter)
{
    sp_placement *placements = runtime->placements, *own = &placements[value];
    own->bytes = sp_round_up(sp_type_bytes(&runtime->types[value]), SP_ALIGNMENT);
    sp_value *link = live;
    while (*link && sp_spend(meter, 1)) {
        sp_placement *next = &placements[*link];
        if (next->last_task < task) {
            *link = next->next;
            continue;
        }
        if (own->offset + own->bytes <= next->offset)
            break;
        own->offset = sp_min(next->offset + next->bytes, SP_SIZE_LIMIT);
        link = &next->next;
    }
    own->next = *link;
    *link = value;
    runtime->workspace_bytes = sp_max(runtime->workspace_bytes, own->offset + own->bytes);
}

/* An input of task `number` that its output may overwrite, or SP_NO_VALUE. */
static sp_value find_spent_input(const sp_runtime *runtime, int number)
{
    const sp_task *task = &runtime->tasks[number];
    if (!sp_class_of(task->node)->works_in_place)
        return SP_NO_VALUE;
    for (int i = 0; i < task->node->def.input_count; i++) {
        sp_value input = task->node->inputs[i];
        const sp_placement *placement = &runtime->placements[input];
        /* The epilogue reads its other value after the output has been written. */
        if (placement->is_external || placement->last_task != number || input == task->other)
            continue;
        bool same_type = runtime->types[input].dtype == runtime->types[task->output].dtype;
        if (same_type && sp_are_stored_alike(runtime, input, task->output))
            return input;
    }
    return SP_NO_VALUE;
}

/* `value` follows `spent` in the list of live values, which `spent` leaves after this task. */
static void take_place_of(sp_runtime *runtime, sp_value value, sp_value spent)
{
    sp_placement *own = &runtime->placements[value], *old = &runtime->placements[spent];
    own->offset = old->offset;
    own->bytes = old->bytes;
    own->next = old->next;
    old->next = value;
}

void sp_place_values(sp_runtime *runtime, sp_meter *meter)
{
    find_last_readers(runtime);
    sp_value live = SP_NO_VALUE;
    for (int i = 0; i < runtime->task_count; i++) {
        const sp_task *task = &runtime->tasks[i];
        sp_value spent = find_spent_input(runtime, i);
        for (int k = 0; k < task->node->output_count; k++) {
            if (runtime->placements[task->output + k].is_external)
                continue;
            if (spent)
                take_place_of(runtime, task->output + k, spent);
            else
                place(runtime, &live, task->output + k, i, meter);
        }
    }
}
