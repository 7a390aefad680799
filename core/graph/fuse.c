/* A task's epilogue adds a tensor and then clips, while its output is still in cache. Whether a sum
 * can join it depends on the shapes, so this happens when a graph is reshaped. */
#include "core/graph/nodes/classes.h"
#include "core/graph/runtime.h"
#include "core/ops/precision.h"

/* The task that makes `value` for one reader alone and may still take an epilogue, or NULL. */
static sp_task *find_fusable_producer(const sp_runtime *runtime, sp_value value)
{
    const sp_value_entry *entry = &runtime->graph->values[value];
    if (entry->readers != 1 || entry->producer < 0)
        return NULL;
    sp_task *producer = &runtime->tasks[entry->producer];
    bool is_open = sp_class_of(producer->node)->takes_epilogue && producer->node->output_count == 1;
    return is_open && !producer->epilogue.clips ? producer : NULL;
}

/* Makes the node part of the epilogue of the task that computes its input number `index`. Returns
 * that task, or NULL if it cannot be done. */
static sp_task *fuse_into_producer(const sp_runtime *runtime, const sp_node_entry *node, int index)
{
    const sp_node *def = &node->def;
    sp_task *producer = find_fusable_producer(runtime, node->inputs[index]);
    if (!producer || sp_rounds_values(def->precision) ||
        !sp_are_stored_alike(runtime, producer->output, node->output))
        return NULL;
    if (def->kind == SP_NODE_CLIP) {
        sp_dtype dtype = runtime->types[node->output].dtype;
        producer->epilogue.clips = true;
        producer->epilogue.low = sp_narrow(dtype, def->clip.low);
        producer->epilogue.high = sp_narrow(dtype, def->clip.high);
        return producer;
    }
    bool is_sum = def->kind == SP_NODE_ADD || (def->kind == SP_NODE_SUBTRACT && index == 0);
    if (!is_sum || producer->other ||
        !sp_are_stored_alike(runtime, node->inputs[1 - index], node->output))
        return NULL;
    producer->other = node->inputs[1 - index];
    producer->epilogue.subtracts = def->kind == SP_NODE_SUBTRACT;
    return producer;
}

void sp_fuse_tasks(sp_runtime *runtime)
{
    const sp_node_list *program = &runtime->graph->program;
    /* A fused task moves to the place of its last node, where all that it reads exists. */
    for (int i = 0; i < program->count; i++) {
        const sp_node_entry *node = &program->items[i];
        sp_task *producer = fuse_into_producer(runtime, node, 0);
        if (!producer && node->def.input_count == 2)
            producer = fuse_into_producer(runtime, node, 1);
        runtime->tasks[i] = producer ? *producer : (sp_task){node};
        runtime->tasks[i].output = node->output;
        if (producer)
            producer->node = NULL;
    }
    for (int i = 0; i < program->count; i++)
        if (runtime->tasks[i].node)
            runtime->tasks[runtime->task_count++] = runtime->tasks[i];
}
