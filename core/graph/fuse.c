/* A task's epilogue adds a tensor and then clips, while its output is still in cache. Whether a sum
 * can join it depends on the shapes, so this happens when a graph is reshaped. */
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"

/* The task that makes `value` for one reader alone and may still take an epilogue, or NULL. */
static sp_task *find_host(const sp_runtime *runtime, sp_value value)
{
    const sp_value_entry *entry = &runtime->graph->values[value];
    if (entry->readers != 1 || entry->producer < 0)
        return NULL;
    sp_task *host = &runtime->tasks[entry->producer];
    bool is_open = sp_class_of(host->node)->takes_epilogue && host->node->output_count == 1;
    return is_open && !host->epilogue.clips ? host : NULL;
}

static bool are_stored_alike(const sp_runtime *runtime, sp_value a, sp_value b)
{
    return sp_shapes_equal(&runtime->types[a].shape, &runtime->types[b].shape) &&
           runtime->graph->values[a].channels_last == runtime->graph->values[b].channels_last;
}

/* Makes the node part of the epilogue of the task that computes its input number `index`. Returns
 * that task, or NULL if it cannot be done. */
static sp_task *join_host(const sp_runtime *runtime, const sp_entry *node, int index)
{
    const sp_node *def = &node->def;
    sp_task *host = find_host(runtime, node->inputs[index]);
    if (!host || def->precision == SP_PRECISION_FLOAT16 ||
        !are_stored_alike(runtime, host->output, node->output))
        return NULL;
    if (def->kind == SP_NODE_CLIP) {
        sp_dtype dtype = runtime->types[node->output].dtype;
        host->epilogue.clips = true;
        host->epilogue.low = sp_narrow(dtype, def->clip.low);
        host->epilogue.high = sp_narrow(dtype, def->clip.high);
        return host;
    }
    bool is_sum = def->kind == SP_NODE_ADD || (def->kind == SP_NODE_SUBTRACT && index == 0);
    if (!is_sum || host->other || !are_stored_alike(runtime, node->inputs[1 - index], node->output))
        return NULL;
    host->other = node->inputs[1 - index];
    host->epilogue.subtracts = def->kind == SP_NODE_SUBTRACT;
    return host;
}

void sp_fuse_tasks(sp_runtime *runtime)
{
    const sp_node_list *program = &runtime->graph->program;
    /* A fused task moves to the place of its last node, where all that it reads exists. */
    for (int i = 0; i < program->count; i++) {
        const sp_entry *node = &program->items[i];
        sp_task *host = join_host(runtime, node, 0);
        if (!host && node->def.input_count == 2)
            host = join_host(runtime, node, 1);
        runtime->tasks[i] = host ? *host : (sp_task){node};
        runtime->tasks[i].output = node->output;
        if (host)
            host->node = NULL;
    }
    for (int i = 0; i < program->count; i++)
        if (runtime->tasks[i].node)
            runtime->tasks[runtime->task_count++] = runtime->tasks[i];
}
