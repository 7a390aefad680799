/* Values share one workspace. Each takes the first gap that it fits, which is often memory that an
 * earlier task has just read, and so is still in cache. An element-wise task overwrites an input
 * that nothing reads afterwards. */
#include "core/base/arith.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

static sp_placement *base_of(const sp_runtime *runtime, sp_value value)
{
    return &runtime->placements[runtime->views[value].base];
}

static void find_last_readers(sp_runtime *runtime)
{
    for (int i = 0; i < runtime->task_count; i++) {
        const sp_task *task = &runtime->tasks[i];
        for (int k = 0; k < task->node->output_count; k++)
            base_of(runtime, task->output + k)->last_task = i;
        for (int k = 0; k < task->node->def.input_count; k++)
            base_of(runtime, task->inputs[k])->last_task = i;
        base_of(runtime, task->other)->last_task = i;
    }
}

/* `live` begins a list of the values in the workspace, by offset. */
static void place(sp_runtime *runtime, sp_value *live, sp_value value, int task, sp_meter *meter)
{
    sp_placement *placements = runtime->placements, *own = &placements[value];
    own->bytes = sp_round_up(sp_type_bytes(&runtime->facts.types[value]), SP_ALIGNMENT);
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

/* Whether each element of `base` that the task reads is the one that it then writes. */
static bool reads_in_step(const sp_runtime *runtime, const sp_task *task, sp_value base)
{
    for (int i = 0; i < task->node->def.input_count; i++) {
        const sp_view *view = &runtime->views[task->inputs[i]];
        if (view->base == base && (view->strides.first != 0 ||
                                   !sp_are_stored_alike(runtime, task->inputs[i], task->output)))
            return false;
    }
    /* The epilogue reads its other value after the output has been written. */
    return runtime->views[task->other].base != base;
}

/* A base that the output of task `number` may overwrite, or SP_NO_VALUE. */
static sp_value find_spent_input(const sp_runtime *runtime, int number)
{
    const sp_task *task = &runtime->tasks[number];
    const sp_tensor_type *types = runtime->facts.types;
    if (!sp_class_of(task->node)->works_in_place)
        return SP_NO_VALUE;
    for (int i = 0; i < task->node->def.input_count; i++) {
        sp_value base = runtime->views[task->inputs[i]].base;
        const sp_placement *placement = &runtime->placements[base];
        if (!sp_is_in_workspace(placement) || placement->last_task != number)
            continue;
        if (types[base].dtype == types[task->output].dtype && reads_in_step(runtime, task, base))
            return base;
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
            if (!sp_is_in_workspace(&runtime->placements[task->output + k]))
                continue;
            if (spent)
                take_place_of(runtime, task->output + k, spent);
            else
                place(runtime, &live, task->output + k, i, meter);
        }
    }
}
