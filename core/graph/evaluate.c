#include "core/graph/evaluate.h"

#include "core/base/memory.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/sharing.h"
#include "core/graph/orders.h"

#include <string.h>

static void set_steps(sp_tensor *tensor, const sp_strides *strides)
{
    memcpy(tensor->steps, strides->steps, sizeof tensor->steps);
}

static void copy_tensor(const sp_run *run, const sp_tensor *to, const sp_tensor *from)
{
    sp_run copying = *run;
    copying.inputs = from;
    copying.outputs[0] = *to;
    sp_run_copy(NULL, &copying);
}

/* Runs a task whose first input must be stored in `order`, and whose output then follows that. */
static bool run_in_order(const sp_task *task, sp_tensor *input, sp_order order, const sp_run *run)
{
    const sp_tensor original = *input;
    const sp_shape *shape = &input->type->shape;
    int64_t input_bytes = sp_type_bytes(input->type);
    input->data = sp_allocate_scratch(run, input_bytes + sp_type_bytes(run->outputs->type), 1);
    if (!input->data)
        return false;
    sp_strides strides = sp_dense_strides(shape, order);
    set_steps(input, &strides);
    copy_tensor(run, input, &original);

    sp_run ordered = *run;
    strides =
        sp_dense_strides(&run->outputs->type->shape, sp_output_order(task->node, shape, order));
    ordered.outputs[0].data = input->data + input_bytes;
    set_steps(ordered.outputs, &strides);
    bool ran = sp_run_task(task, &ordered);
    if (ran)
        copy_tensor(run, run->outputs, ordered.outputs);
    sp_release(&run->options->allocator, input->data);
    return ran;
}

static bool run_prepared(const sp_task *task, sp_tensor *inputs, const sp_run *run)
{
    const sp_node_entry *node = task->node;
    const sp_node_class *kind = sp_class_of(node);
    if (kind->view) {
        sp_strides whole = sp_dense_strides(&inputs->type->shape, sp_row_major()), viewed;
        kind->view(node, run->facts, &whole, &viewed); /* row-major strides fit any shape */
        inputs->type = run->outputs->type;
        inputs->data += viewed.first * (int64_t)sp_dtype_size(inputs->type->dtype);
        set_steps(inputs, &viewed);
    }
    if (kind->layout_rule == SP_READS_RUNS || kind->layout_rule == SP_READS_ROWS) {
        const sp_shape *shape = &inputs->type->shape;
        sp_order order = sp_input_order(node, shape, inputs->steps);
        if (!sp_is_dense_in(shape, inputs->steps, order))
            return run_in_order(task, inputs, order, run);
    }
    return sp_run_task(task, run);
}

bool sp_evaluate(sp_task *task, sp_tensor *inputs, sp_run *run)
{
    const sp_node_entry *node = task->node;
    const sp_tensor_type *types = run->facts->types;
    if (sp_shape_count(&types[node->output].shape) == 0)
        return true;
    for (int i = 0; i < node->def.input_count; i++)
        inputs[i] = node->inputs[i] ? sp_row_major_tensor(&types[node->inputs[i]], inputs[i].data)
                                    : (sp_tensor){0};
    for (int i = 0; i < node->output_count; i++)
        run->outputs[i] = sp_row_major_tensor(&types[node->output + i], run->outputs[i].data);
    run->inputs = inputs;
    task->inputs = node->inputs;
    task->output = node->output;
    const sp_allocator *allocator = &run->options->allocator;
    bool ran =
        sp_prepare_task(task, &(sp_preparation){run->facts, allocator, run->meter, run->error});
    if (ran)
        ran = run_prepared(task, inputs, run);
    sp_release(allocator, task->state);
    return ran;
}
