/* Runs each node whose inputs are all constant, and makes its outputs constants. */
#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/evaluate.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"

#include <assert.h>
#include <string.h>

static bool takes_as_weight(const sp_node_entry *node, int input)
{
    return input > 0 && sp_class_of(node)->has_weights && sp_reads_data(node, input) &&
           !sp_reads_indices(&node->def);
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

static bool count_folded_bytes(sp_compiler *compiler, const sp_node_entry *node)
{
    sp_graph *graph = compiler->graph;
    size_t most = graph->options.most_folded_bytes;
    for (int i = 0; i < node->output_count; i++)
        compiler->folded_bytes = sp_min(
            compiler->folded_bytes + sp_type_bytes(&graph->types[node->output + i]), SP_SIZE_LIMIT);
    if (most == 0 || (size_t)compiler->folded_bytes <= most)
        return true;
    sp_fail(&graph->failure, SP_TOO_LARGE, NULL,
            "the constants that are computed from others take more than %zu bytes", most);
    return sp_name_node_in_error(node, &graph->failure);
}

/* `inputs` has room for the node's. */
static bool evaluate(sp_compiler *compiler, const sp_node_entry *node, sp_tensor *inputs)
{
    sp_graph *graph = compiler->graph;
    const sp_inference facts = sp_facts_of(graph);
    const sp_run_options options = {.allocator = graph->options.allocator,
                                    .proceed = compiler->options.proceed,
                                    .context = compiler->options.context};
    sp_run run = {.facts = &facts, &options, &compiler->meter, &graph->failure};
    assert(node->output_count > 0);
    for (int i = 0; i < node->output_count; i++) {
        run.outputs[i].data = sp_allocate_constant(graph, node->output + i);
        if (!run.outputs[i].data)
            return false;
    }
    if (graph->contents[node->output].is_known) {
        memcpy(run.outputs->data, graph->contents[node->output].data,
               (size_t)sp_type_bytes(&graph->types[node->output]));
        return true;
    }
    /* An empty constant may have no data, but pointers into it are still worked out. */
    for (int i = 0; i < node->def.input_count; i++) {
        const void *data = graph->values[node->inputs[i]].data;
        inputs[i].data = data ? (char *)data : run.outputs->data;
    }
    sp_task task = {node};
    if (node->def.kind == SP_NODE_WINDOW) {
        task.plan = sp_plan_window(graph, node, sp_stored_window_op(&task, &facts),
                                   &compiler->options, &graph->failure);
        if (!task.plan)
            return false;
    }
    bool ran = sp_evaluate(&task, inputs, &run);
    sp_plan_destroy(task.plan);
    return ran;
}

static bool can_fold(const sp_graph *graph, const sp_node_entry *node)
{
    const sp_shape *shape = &graph->types[node->output].shape;
    if (graph->contents[node->output].is_known)
        return true;
    if (!sp_class_of(node)->run || shape->rank < 0 || sp_shape_count(shape) == SP_ANY_SIZE)
        return false;
    for (int i = 0; i < node->def.input_count; i++) {
        sp_value input = node->inputs[i];
        bool is_given = sp_is_parameter(node, i) ? !input || graph->contents[input].is_known
                                                 : sp_is_constant(graph, input);
        if (!is_given)
            return false;
    }
    return true;
}

static bool fold(sp_compiler *compiler, const sp_node_entry *node, bool is_weight,
                 sp_tensor *inputs)
{
    sp_graph *graph = compiler->graph;
    for (int i = 0; i < node->def.input_count; i++) {
        if (takes_as_weight(node, i) && !sp_is_constant(graph, node->inputs[i])) {
            sp_fail(&graph->failure, SP_VALUE_ERROR, "inputs", "input %d must be constant", i);
            return sp_name_node_in_error(node, &graph->failure);
        }
    }
    /* In a graph that runs once, folding saves nothing, and its work would not be counted. */
    bool is_worthwhile = is_weight || !graph->options.single_use;
    if (!is_worthwhile || !can_fold(graph, node))
        return true;
    if (!count_folded_bytes(compiler, node) || !evaluate(compiler, node, inputs))
        return false;
    for (int i = 0; i < node->def.input_count; i++)
        if (sp_reads_data(node, i) && --graph->values[node->inputs[i]].readers == 0)
            sp_drop_data(graph, node->inputs[i]);
    return true;
}

bool sp_fold_constants(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    int64_t most_inputs = 0;
    for (int i = 0; i < graph->program.count; i++)
        most_inputs = sp_max(most_inputs, graph->program.items[i].def.input_count);
    sp_tensor *inputs = sp_graph_allocate(graph, most_inputs, sizeof *inputs);
    bool *is_weight = sp_graph_allocate(graph, graph->value_count, sizeof *is_weight);
    bool folded = inputs && is_weight;
    if (folded)
        find_weights(graph, is_weight);
    for (int i = 0; folded && i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        folded = fold(compiler, node, is_weight[node->output], inputs);
    }
    sp_release(&graph->options.allocator, inputs);
    sp_release(&graph->options.allocator, is_weight);
    return folded;
}
