/* A task's epilogue adds a tensor and clips, and its activation follows, while its output is still
 * in cache. Whether a sum can join it depends on the shapes, so this happens when a graph is
 * reshaped. */
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"
#include "core/ops/precision.h"

/* The task that makes `value` for one reader alone and may still take more, or NULL. */
static sp_task *find_open_producer(const sp_runtime *runtime, sp_value value)
{
    const sp_view *view = &runtime->views[value];
    int number = runtime->placements[view->base].first_task;
    if (!view->is_private || number < 0)
        return NULL;
    sp_task *task = &runtime->tasks[number];
    bool is_open = sp_class_of(task->node)->takes_epilogue && task->node->output_count == 1;
    return is_open && !task->activation ? task : NULL;
}

static bool is_native(const sp_node *def)
{
    return !def->precision && (def->kind != SP_NODE_WINDOW || !def->window.precision);
}

/* `task` computes the node's input number `index`. */
static bool join_task(const sp_runtime *runtime, const sp_node_entry *node, int index,
                      sp_task *task)
{
    const sp_node *def = &node->def;
    sp_dtype dtype = runtime->facts.types[node->output].dtype;
    if (def->kind == SP_NODE_FUNCTION) {
        if (dtype != SP_FLOAT32 || !is_native(def) || !is_native(&task->node->def))
            return false;
        task->activation = def;
        return true;
    }
    if (task->epilogue.clips)
        return false;
    if (def->kind == SP_NODE_CLIP) {
        task->epilogue.clips = true;
        task->epilogue.low = sp_narrow(dtype, def->clip.low);
        task->epilogue.high = sp_narrow(dtype, def->clip.high);
        return true;
    }
    bool is_sum = def->kind == SP_NODE_ADD || (def->kind == SP_NODE_SUBTRACT && index == 0);
    if (!is_sum || task->other || !sp_are_stored_alike(runtime, node->inputs[0], node->inputs[1]))
        return false;
    task->other = node->inputs[1 - index];
    task->epilogue.subtracts = def->kind == SP_NODE_SUBTRACT;
    return true;
}

bool sp_fuse_node(sp_runtime *runtime, const sp_node_entry *node)
{
    if (sp_rounds_values(node->def.precision) || node->def.quantized.rule ||
        !sp_class_of(node)->works_in_place)
        return false;
    for (int i = 0; i < node->def.input_count; i++) {
        sp_task *task = find_open_producer(runtime, node->inputs[i]);
        if (!task || !join_task(runtime, node, i, task))
            continue;
        /* The task moves to the end, where all that it reads exists. */
        sp_view *view = &runtime->views[node->output];
        *view = runtime->views[node->inputs[i]];
        view->is_private = runtime->graph->values[node->output].readers == 1;
        runtime->placements[view->base].first_task = runtime->task_count;
        runtime->tasks[runtime->task_count++] = *task;
        task->node = NULL;
        return true;
    }
    return false;
}
