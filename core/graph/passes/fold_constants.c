/* Runs each node whose inputs are all constant, and makes its outputs constants. */
#include "core/base/memory.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"

static bool is_constant(const sp_graph *graph, sp_value value)
{
    return graph->values[value].origin == SP_CONSTANT;
}

static bool takes_as_weight(const sp_node_entry *node, int input)
{
    return input > 0 && sp_class_of(node)->has_weights && !sp_reads_indices(&node->def);
}

/* Marks the values that weights are computed from. */
static void find_weights(const sp_graph *graph, bool *is_weight)
{
    for (sp_value value = 0; value < graph->value_count; value++)
        is_weight[value] = false;
    for (int i = graph->program.count - 1; i >= 0; i--) {
        const sp_node_entry *node = &graph->program.items[i];
        for (int k = 0; k < node->def.input_count; k++)
            if (is_weight[node->output] || takes_as_weight(node, k))
                is_weight[node->inputs[k]] = true;
    }
}

/* `tensors` has an entry for every value, to be filled as needed. */
static bool evaluate(sp_compiler *compiler, const sp_node_entry *node, sp_tensor *tensors)
{
    sp_graph *graph = compiler->graph;
    for (int i = 0; i < node->def.input_count; i++) {
        sp_value input = node->inputs[i];
        tensors[input] = (sp_tensor){&graph->types[input], (char *)graph->values[input].data};
    }
    for (sp_value output = node->output; output < node->output + node->output_count; output++) {
        tensors[output] = (sp_tensor){&graph->types[output], sp_allocate_constant(graph, output)};
        if (!tensors[output].data)
            return false;
    }
    sp_task task = {node, node->output};
    if (node->def.kind == SP_NODE_WINDOW) {
        sp_op op;
        sp_window_op(node, graph->types, &op, NULL);
        task.plan = sp_plan_window(graph, node, op, &compiler->options, &graph->failure);
        if (!task.plan)
            return false;
    }
    const sp_run_options options = {.allocator = graph->options.allocator,
                                    .proceed = compiler->options.proceed,
                                    .context = compiler->options.context};
    bool ran = sp_run_task(&task, &(sp_run){tensors, &options, &compiler->meter, &graph->failure});
    sp_plan_destroy(task.plan);
    return ran;
}

static bool fold(sp_compiler *compiler, const sp_node_entry *node, bool is_weight,
                 sp_tensor *tensors)
{
    sp_graph *graph = compiler->graph;
    bool all_constant = true;
    for (int i = 0; i < node->def.input_count; i++) {
        all_constant &= is_constant(graph, node->inputs[i]);
        if (takes_as_weight(node, i) && !is_constant(graph, node->inputs[i])) {
            sp_fail(&graph->failure, SP_VALUE_ERROR, "inputs", "input %d must be constant", i);
            return sp_name_node_in_error(node, &graph->failure);
        }
    }
    /* In a graph that runs once, folding saves nothing, and its work would not be counted. */
    bool is_worthwhile = is_weight || !graph->options.single_use;
    if (!all_constant || !is_worthwhile || !sp_class_of(node)->run)
        return true;
    if (!evaluate(compiler, node, tensors))
        return false;
    for (int i = 0; i < node->def.input_count; i++)
        if (--graph->values[node->inputs[i]].readers == 0)
            sp_drop_data(graph, node->inputs[i]);
    return true;
}

bool sp_fold_constants(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    sp_tensor *tensors = sp_graph_allocate(graph, graph->value_count, sizeof *tensors);
    bool *is_weight = sp_graph_allocate(graph, graph->value_count, sizeof *is_weight);
    bool folded = tensors && is_weight;
    if (folded)
        find_weights(graph, is_weight);
    for (int i = 0; folded && i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        folded = fold(compiler, node, is_weight[node->output], tensors);
    }
    sp_release(&graph->options.allocator, tensors);
    sp_release(&graph->options.allocator, is_weight);
    return folded;
}
