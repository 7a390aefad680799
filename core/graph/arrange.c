/* Decides where each value's elements lie. A transpose, a slice or a reshape only gives its input
 * other steps. Most other nodes store their output in the order of their input, so an order lasts
 * through a whole network. A copy is added only where a node cannot read what there is. */
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/window.h"
#include "core/graph/orders.h"
#include "core/graph/runtime.h"
#include "core/ops/precision.h"

#include <assert.h>

static const sp_shape *shape_of(const sp_runtime *runtime, sp_value value)
{
    return &runtime->facts.types[value].shape;
}

static const int64_t *steps_of(const sp_runtime *runtime, sp_value value)
{
    return runtime->views[value].strides.steps;
}

static bool lies_in(const sp_runtime *runtime, sp_value value, sp_order order)
{
    return sp_is_dense_in(shape_of(runtime, value), steps_of(runtime, value), order);
}

static bool has_one_reader(const sp_runtime *runtime, sp_value value)
{
    return value < runtime->graph->value_count && runtime->graph->values[value].readers == 1;
}

/* Gives the value memory of its own. */
static void make_base(sp_runtime *runtime, sp_value value, sp_order order, int task)
{
    runtime->views[value] = (sp_view){value, sp_dense_strides(shape_of(runtime, value), order),
                                      .is_private = has_one_reader(runtime, value)};
    runtime->placements[value] = (sp_placement){.first_task = task};
}

/* A value with the type of `like`, whose view is still to be set. */
static sp_value add_value(sp_runtime *runtime, sp_value like)
{
    runtime->facts.types[runtime->value_count] = runtime->facts.types[like];
    runtime->placements[runtime->value_count] = (sp_placement){.first_task = -1};
    return runtime->value_count++;
}

static sp_value *take_inputs(sp_runtime *runtime, int count)
{
    runtime->task_inputs += count;
    runtime->most_inputs = count > runtime->most_inputs ? count : runtime->most_inputs;
    return runtime->task_inputs - count;
}

static void add_task(sp_runtime *runtime, sp_task task, sp_order order)
{
    for (int i = 0; i < task.node->output_count; i++)
        make_base(runtime, task.output + i, order, runtime->task_count);
    runtime->tasks[runtime->task_count++] = task;
}

static sp_value add_copy(sp_runtime *runtime, sp_value value, sp_order order)
{
    static const sp_node_entry copying = {{SP_NODE_COPY, .input_count = 1}, .output_count = 1};
    const sp_task task = {&copying, take_inputs(runtime, 1), add_value(runtime, value)};
    task.inputs[0] = value;
    add_task(runtime, task, order);
    return task.output;
}

/* The value itself if it is dense in that order, and otherwise a copy of it. */
static sp_value in_order(sp_runtime *runtime, sp_value value, sp_order order)
{
    sp_view *view = &runtime->views[value];
    if (!value || lies_in(runtime, value, order))
        return value;
    if (!view->copy || !lies_in(runtime, view->copy, order))
        view->copy = add_copy(runtime, value, order);
    return view->copy;
}

static sp_order wanted_order(const sp_runtime *runtime, sp_value value)
{
    return runtime->graph->values[value].is_wanted_last
               ? sp_channels_last(shape_of(runtime, value)->rank)
               : sp_row_major();
}

/* ---- Views ---- */

/* Where a reshape must copy its input, the copy is made so that the output lies as wanted. */
static sp_order order_before_reshape(const sp_runtime *runtime, const sp_node_entry *node)
{
    const sp_shape *input = shape_of(runtime, node->inputs[0]),
                   *output = shape_of(runtime, node->output);
    sp_strides wanted = sp_dense_strides(output, wanted_order(runtime, node->output)), before;
    return sp_reshape_strides(output, &wanted, input, &before) ? sp_order_of(input, before.steps)
                                                               : sp_row_major();
}

/* NULL if the node needs a task. */
static sp_view_function *view_function_of(const sp_runtime *runtime, const sp_node_entry *node)
{
    if (node->def.kind != SP_NODE_PAD || sp_rounds_values(node->def.precision))
        return sp_class_of(node)->view;
    return sp_view_cropped(node, &runtime->facts, &(sp_strides){0}, &(sp_strides){0})
               ? sp_view_cropped
               : NULL;
}

static void arrange_view(sp_runtime *runtime, const sp_node_entry *node, sp_view_function *find)
{
    sp_value input = node->inputs[0];
    sp_view view = {0};
    if (!find(node, &runtime->facts, &runtime->views[input].strides, &view.strides)) {
        input = add_copy(runtime, input, order_before_reshape(runtime, node));
        bool found = find(node, &runtime->facts, &runtime->views[input].strides, &view.strides);
        assert(found);
        (void)found;
    }
    const sp_shape *shape = shape_of(runtime, node->output);
    view.base = runtime->views[input].base;
    if (runtime->views[input].is_private && has_one_reader(runtime, node->output))
        view.is_private = sp_shape_count(shape) == sp_shape_count(shape_of(runtime, input)) &&
                          sp_is_dense(shape, view.strides.steps);
    if (!sp_rounds_values(node->def.precision)) {
        runtime->views[node->output] = view;
        return;
    }
    const sp_task task = {node, take_inputs(runtime, node->def.input_count), node->output};
    for (int i = 0; i < node->def.input_count; i++)
        task.inputs[i] = i == 0 ? add_value(runtime, node->output) : SP_NO_VALUE;
    runtime->views[task.inputs[0]] = view;
    add_task(runtime, task, sp_order_of(shape, view.strides.steps));
}

/* ---- Tasks ---- */

/* That of the largest input of the output's rank. Among equals, row-major gives way. */
static sp_order leading_order(const sp_runtime *runtime, const sp_task *task)
{
    sp_order order = sp_row_major();
    int64_t best = 0;
    for (int i = 0; i < task->node->def.input_count; i++) {
        sp_value input = task->inputs[i];
        const sp_shape *shape = shape_of(runtime, input);
        if (shape->rank != shape_of(runtime, task->output)->rank)
            continue;
        sp_order own = sp_order_of(shape, steps_of(runtime, input));
        bool is_permuted = false;
        for (int k = 0; k < shape->rank; k++)
            is_permuted |= own.axes[k] != k;
        int64_t weight = 2 * sp_shape_count(shape) + is_permuted;
        if (weight > best) {
            best = weight;
            order = own;
        }
    }
    return order;
}

/* A channels-first window that was not packed ahead takes its input as it finds it. */
static sp_order arrange_window(sp_runtime *runtime, sp_task *task)
{
    const sp_node_entry *node = task->node;
    sp_value *x = &task->inputs[SP_WINDOW_INPUT];
    const sp_order orders[] = {sp_row_major(), sp_channels_last(shape_of(runtime, *x)->rank)};
    task->reads_last = node->reads_last;
    task->writes_last = node->writes_last;
    bool is_free = !node->packed && node->def.window.layout == SP_CHANNELS_FIRST;
    if (is_free && !lies_in(runtime, *x, orders[task->reads_last]) &&
        lies_in(runtime, *x, orders[!task->reads_last]))
        task->reads_last = !task->reads_last;
    *x = in_order(runtime, *x, orders[task->reads_last]);
    /* The plan has its own copy of any weights. */
    for (int i = SP_WINDOW_FILTER; i < node->def.input_count; i++)
        task->inputs[i] = sp_reads_indices(&node->def)
                              ? in_order(runtime, task->inputs[i], orders[task->reads_last])
                              : SP_NO_VALUE;
    return orders[task->writes_last];
}

/* Replaces the inputs that the task cannot read by copies, and returns the order of its output. */
static sp_order arrange_inputs(sp_runtime *runtime, sp_task *task)
{
    const sp_node_entry *node = task->node;
    switch (sp_class_of(node)->layout_rule) {
    case SP_READS_ANY_STEPS:
        return leading_order(runtime, task);
    case SP_WRITES_ANY_ORDER:
        return wanted_order(runtime, task->output);
    case SP_READS_AS_WINDOW:
        return arrange_window(runtime, task);
    case SP_READS_ROW_MAJOR:
        for (int i = 0; i < node->def.input_count; i++)
            task->inputs[i] = in_order(runtime, task->inputs[i], sp_row_major());
        return sp_row_major();
    default: {
        const sp_shape *shape = shape_of(runtime, task->inputs[0]);
        task->inputs[0] = in_order(runtime, task->inputs[0],
                                   sp_input_order(node, shape, steps_of(runtime, task->inputs[0])));
        return sp_output_order(node, shape, sp_order_of(shape, steps_of(runtime, task->inputs[0])));
    }
    }
}

static bool is_known(const sp_runtime *runtime, sp_value value)
{
    return runtime->facts.contents && runtime->facts.contents[value].is_known;
}

static void arrange_node(sp_runtime *runtime, const sp_node_entry *node)
{
    if (sp_shape_count(shape_of(runtime, node->output)) == 0)
        return;
    if (is_known(runtime, node->output)) {
        runtime->placements[node->output].data = runtime->facts.contents[node->output].data;
        return;
    }
    sp_view_function *find = view_function_of(runtime, node);
    if (find) {
        arrange_view(runtime, node, find);
        return;
    }
    if (sp_fuse_node(runtime, node))
        return;
    sp_task task = {node, take_inputs(runtime, node->def.input_count), node->output};
    for (int i = 0; i < node->def.input_count; i++)
        task.inputs[i] = sp_reads_data(node, i) ? node->inputs[i] : SP_NO_VALUE;
    sp_order order = arrange_inputs(runtime, &task);
    add_task(runtime, task, order);
}

/* The task that makes an output writes straight into the caller's memory, if it can. */
static void arrange_output(sp_runtime *runtime, int index)
{
    sp_value value = runtime->graph->outputs.items[index], base = runtime->views[value].base;
    int64_t count = sp_shape_count(shape_of(runtime, value));
    if (count == 0)
        return;
    bool is_whole =
        count == sp_shape_count(shape_of(runtime, base)) && lies_in(runtime, value, sp_row_major());
    if (!is_whole || !sp_is_in_workspace(&runtime->placements[base]))
        base = add_copy(runtime, value, sp_row_major());
    runtime->placements[base].output = index + 1;
}

void sp_arrange_tasks(sp_runtime *runtime)
{
    const sp_graph *graph = runtime->graph;
    runtime->value_count = graph->value_count;
    for (sp_value value = 0; value < graph->value_count; value++) {
        make_base(runtime, value, sp_row_major(), -1);
        runtime->placements[value].data = graph->values[value].data;
    }
    for (int i = 0; i < graph->inputs.count; i++)
        runtime->placements[graph->inputs.items[i]].input = i + 1;
    for (int i = 0; i < graph->program.count; i++)
        arrange_node(runtime, &graph->program.items[i]);
    for (int i = 0; i < graph->outputs.count; i++)
        arrange_output(runtime, i);

    int kept = 0;
    for (int i = 0; i < runtime->task_count; i++)
        if (runtime->tasks[i].node)
            runtime->tasks[kept++] = runtime->tasks[i];
    runtime->task_count = kept;
}
