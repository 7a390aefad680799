/* Makes a runtime: shapes, then tasks, their plans and their memory. */
#include "core/base/memory.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/matmul.h"
#include "core/graph/nodes/rows.h"
#include "core/graph/nodes/window.h"
#include "core/graph/runtime.h"

#include <math.h>
#include <string.h>

#define WORK_PER_BYTE 4.0 /* that a node other than a window reads or writes */
#define SCALAR_SLOWDOWN 16.0

static sp_runtime *allocate_runtime(const sp_graph *graph, const sp_allocator *allocator)
{
    size_t copies = (size_t)graph->outputs.count, inputs = 0;
    for (int i = 0; i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        inputs += (size_t)node->def.input_count;
        copies += sp_class_of(node)->layout_rule == SP_READS_ANY_STEPS ? 0 : SP_MOST_COPIES;
    }
    size_t values = (size_t)graph->value_count + copies,
           tasks = (size_t)graph->program.count + copies;
    size_t contents = graph->has_parameters ? (size_t)graph->defined_value_count : 0;
    size_t bytes = sizeof(sp_runtime) +
                   values * (sizeof(sp_tensor_type) + sizeof(sp_view) + sizeof(sp_placement)) +
                   tasks * sizeof(sp_task) + contents * sizeof(sp_contents) +
                   (inputs + copies) * sizeof(sp_value);
    sp_runtime *runtime = sp_allocate(allocator, bytes);
    if (!runtime)
        return NULL;
    *runtime = (sp_runtime){graph, *allocator, .facts.types = (sp_tensor_type *)(runtime + 1)};
    runtime->views = (sp_view *)(runtime->facts.types + values);
    runtime->placements = (sp_placement *)(runtime->views + values);
    runtime->tasks = (sp_task *)(runtime->placements + values);
    sp_contents *known = (sp_contents *)(runtime->tasks + tasks);
    runtime->facts.contents = contents ? known : NULL;
    runtime->task_inputs = (sp_value *)(known + contents);
    return runtime;
}

static bool check_known(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *shape = &facts->types[node->output].shape;
    bool is_known = shape->rank >= 0 && sp_shape_count(shape) != SP_ANY_SIZE;
    for (int i = 0; i < node->def.input_count; i++)
        if (node->inputs[i] && !sp_reads_data(node, i))
            is_known &=
                facts->contents[node->def.kind == SP_NODE_SHAPE ? node->output : node->inputs[i]]
                    .is_known;
    if (is_known)
        return true;
    sp_fail(
        error, SP_VALUE_ERROR, "inputs",
        "its sizes must follow from shapes and constants, through values of at most %d elements",
        SP_MOST_KNOWN);
    return sp_name_node_in_error(node, error);
}

/* Compiling keeps the number and the type of each value, and adds only constants. So the definition
 * tells all that the program needs, and has the checks of the nodes that were folded too. */
static bool infer_facts(sp_runtime *runtime, const sp_shape *inputs, sp_error *error)
{
    const sp_graph *graph = runtime->graph;
    int defined = graph->defined_value_count;
    memcpy(runtime->facts.types + defined, graph->types + defined,
           (size_t)(graph->value_count - defined) * sizeof *graph->types);
    if (!sp_graph_infer_contents(graph, inputs, &runtime->facts, error))
        return false;
    for (int i = 0; i < graph->program.count; i++)
        if (!check_known(&graph->program.items[i], &runtime->facts, error))
            return false;
    return true;
}

/* The latest earlier task with the same weights, if its input has the same shape and layout too. */
static const sp_task *find_task_with_same_plan(const sp_runtime *runtime, const sp_task *task)
{
    const sp_node_entry *node = task->node;
    const sp_tensor_type *types = runtime->facts.types;
    if (!node->shares_filter)
        return NULL;
    for (const sp_task *earlier = task; earlier-- > runtime->tasks;) {
        if (!earlier->plan || earlier->node->weights_owner != node->weights_owner)
            continue;
        bool is_same = earlier->reads_last == task->reads_last &&
                       sp_shapes_equal(&types[earlier->inputs[SP_WINDOW_INPUT]].shape,
                                       &types[task->inputs[SP_WINDOW_INPUT]].shape);
        return is_same ? earlier : NULL;
    }
    return NULL;
}

/* A transposed op whose sizes are a parameter was packed for the sizes that follow from its input.
 */
static bool suits_packed_plan(const sp_node_entry *node, const sp_op *op)
{
    if (!sp_input_of(node, SP_WINDOW_SIZES))
        return true;
    sp_op usual = *op;
    for (int i = 0; i < op->rank; i++)
        usual.axes[i].output = node->def.window.axes[i].output;
    sp_geometry asked, derived;
    if (!sp_resolve(op, &asked, NULL) || !sp_resolve(&usual, &derived, NULL))
        return false;
    return memcmp(asked.axes, derived.axes, (size_t)op->rank * sizeof *asked.axes) == 0;
}

static bool plan_window(const sp_runtime *runtime, sp_task *task, const sp_plan_options *options,
                        sp_error *error)
{
    const sp_node_entry *node = task->node;
    const sp_task *earlier = find_task_with_same_plan(runtime, task);
    if (earlier) {
        task->plan = earlier->plan;
        return true;
    }
    const sp_op op = sp_stored_window_op(task, &runtime->facts);
    const int64_t sizes[SP_MAX_RANK] = {op.axes[0].input, op.axes[1].input, op.axes[2].input};
    task->owns_plan = true;
    task->plan = node->packed && suits_packed_plan(node, &op)
                     ? sp_plan_resize(node->packed, op.batch, sizes, options, error)
                     : sp_plan_window(runtime->graph, node, op, options, error);
    return task->plan != NULL;
}

static double estimate_work(const sp_runtime *runtime, const sp_task *task)
{
    const sp_node *def = &task->node->def;
    const sp_tensor_type *types = runtime->facts.types;
    double output = WORK_PER_BYTE * (double)sp_type_bytes(&types[task->output]);
    double work = output * ((task->other != SP_NO_VALUE) + 2 * (task->activation != NULL));
    if (task->plan)
        return work + sp_plan_work(task->plan);
    double input =
        task->inputs[0] ? WORK_PER_BYTE * (double)sp_type_bytes(&types[task->inputs[0]]) : 0;
    work += fmax(input, output) + output * (def->input_count > 1 ? 2 : 1);
    if (def->kind == SP_NODE_MATMUL)
        work += sp_matmul_work(task->node, &runtime->facts);
    if (def->kind == SP_NODE_LOCAL_NORM)
        work += output * SCALAR_SLOWDOWN * sp_local_window(def, &types[task->output].shape);
    return work;
}

static bool plan_tasks(sp_runtime *runtime, const sp_plan_options *options, sp_error *error)
{
    sp_meter meter = {options->proceed, options->context};
    const sp_preparation preparation = {&runtime->facts, &runtime->allocator, &meter, error};
    sp_arrange_tasks(runtime);
    sp_place_values(runtime, &meter);
    for (int i = 0; i < runtime->task_count && sp_may_proceed(&meter); i++) {
        sp_task *task = &runtime->tasks[i];
        if (task->node->def.kind == SP_NODE_WINDOW && !plan_window(runtime, task, options, error))
            return false;
        if (!sp_prepare_task(task, &preparation))
            return false;
        task->work = estimate_work(runtime, task);
        runtime->work += task->work;
    }
    if (meter.stopped)
        return sp_fail(error, SP_STOPPED, NULL, "the planning was stopped");
    return true;
}

sp_runtime *sp_graph_reshape(const sp_graph *graph, const sp_shape *inputs,
                             const sp_plan_options *options, sp_error *error)
{
    if (!sp_graph_check(graph, error))
        return NULL;
    if (!graph->compiled) {
        sp_fail(error, SP_VALUE_ERROR, NULL, "the graph has not been compiled");
        return NULL;
    }
    sp_plan_options chosen = options ? *options : (sp_plan_options){0};
    chosen.resizable = false;
    chosen.cold |= graph->program.count > 1;
    sp_runtime *runtime = allocate_runtime(graph, &chosen.allocator);
    if (!runtime) {
        sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the runtime");
        return NULL;
    }
    bool planned = infer_facts(runtime, inputs, error);
    if (planned)
        planned = plan_tasks(runtime, &chosen, error);
    if (planned)
        return runtime;
    sp_runtime_destroy(runtime);
    return NULL;
}

void sp_runtime_destroy(sp_runtime *runtime)
{
    if (!runtime)
        return;
    const sp_allocator allocator = runtime->allocator;
    for (int i = 0; i < runtime->task_count; i++) {
        if (runtime->tasks[i].owns_plan)
            sp_plan_destroy(runtime->tasks[i].plan);
        sp_release(&allocator, runtime->tasks[i].state);
    }
    sp_release(&allocator, runtime);
}

sp_tensor_type sp_runtime_output_type(const sp_runtime *runtime, int output)
{
    const sp_value_list *outputs = &runtime->graph->outputs;
    bool exists = output >= 0 && output < outputs->count;
    return runtime->facts.types[exists ? outputs->items[output] : SP_NO_VALUE];
}

double sp_runtime_work(const sp_runtime *runtime)
{
    return runtime->work;
}

size_t sp_runtime_memory(const sp_runtime *runtime)
{
    return (size_t)runtime->workspace_bytes;
}
