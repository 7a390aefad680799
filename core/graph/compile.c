/* Makes the program, and takes it through the passes. */
#include "core/base/memory.h"
#include "core/graph/infer.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/passes/passes.h"

/* Constants may have got their data since the nodes were defined. */
static bool infer_again(sp_graph *graph)
{
    for (sp_value value = 1; value < graph->value_count; value++) {
        graph->contents[value].is_known = false;
        if (graph->values[value].origin == SP_CONSTANT)
            sp_note_contents(graph, value);
    }
    const sp_inference facts = sp_facts_of(graph);
    return sp_infer_nodes(graph, &facts, &graph->failure);
}

static bool copy_definition(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    if (graph->outputs.count == 0)
        return sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "the graph has no output");
    if (!infer_again(graph))
        return false;
    for (int i = 0; i < graph->defined.count; i++)
        if (!sp_append_node(graph, &graph->program, &graph->defined.items[i]))
            return false;
    return true;
}

static bool check_program(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    for (int i = 0; i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        if (node->def.kind == SP_NODE_OPAQUE)
            sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "this op cannot be run");
        else if (graph->types[node->output].shape.rank < 0)
            sp_fail(&graph->failure, SP_VALUE_ERROR, NULL,
                    "its number of axes must not depend on the sizes of the inputs");
        else
            continue;
        return sp_name_node_in_error(node, &graph->failure);
    }
    for (sp_value value = 1; value < graph->value_count; value++) {
        const sp_value_entry *entry = &graph->values[value];
        if (entry->origin == SP_CONSTANT && entry->readers > 0 && !entry->data &&
            sp_shape_count(&graph->types[value].shape) > 0)
            return sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "the constant %d has no data",
                           value);
    }
    return true;
}

static bool is_needed(const sp_graph *graph, const sp_node_entry *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const sp_value_entry *entry = &graph->values[node->output + i];
        if (entry->readers > 0 && entry->origin == SP_COMPUTED)
            return true;
    }
    return false;
}

/* Counts the readers of each value from the outputs backwards, and removes the nodes that have
 * none. Nodes keep their places once weights are packed, since by then none is unneeded. */
static void link_program(sp_graph *graph)
{
    sp_node_list *program = &graph->program;
    for (sp_value value = 0; value < graph->value_count; value++) {
        graph->values[value].readers = 0;
        graph->values[value].producer = -1;
    }
    for (int i = 0; i < graph->outputs.count; i++)
        graph->values[graph->outputs.items[i]].readers++;
    for (int i = program->count - 1; i >= 0; i--) {
        const sp_node_entry *node = &program->items[i];
        bool reads = is_needed(graph, node);
        for (int k = 0; reads && k < node->def.input_count; k++)
            graph->values[node->inputs[k]].readers += sp_reads_data(node, k);
    }
    int kept = 0;
    for (int i = 0; i < program->count; i++) {
        const sp_node_entry *node = &program->items[i];
        if (!is_needed(graph, node)) {
            sp_release(&graph->options.allocator, node->inputs);
            continue;
        }
        for (int k = 0; k < node->output_count; k++)
            graph->values[node->output + k].producer = kept;
        program->items[kept++] = *node;
    }
    program->count = kept;
}

bool sp_graph_compile(sp_graph *graph, const sp_plan_options *options, sp_error *error)
{
    static sp_pass_function *const passes[] = {
        copy_definition,      check_program,     sp_fuse_quantized,
        sp_fold_constants,    sp_simplify_nodes, sp_fold_padding,
        sp_lower_batch_norms, sp_choose_layouts, sp_pack_weights};
    if (!sp_graph_check(graph, error))
        return false;
    if (graph->compiled)
        return true;
    const sp_plan_options chosen = options ? *options : (sp_plan_options){0};
    sp_compiler compiler = {graph, chosen};
    compiler.options.allocator = graph->options.allocator;
    compiler.meter = (sp_meter){compiler.options.proceed, compiler.options.context};
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++) {
        bool passed = passes[i](&compiler);
        if (!sp_may_proceed(&compiler.meter))
            passed = sp_fail(&graph->failure, SP_STOPPED, NULL, "the compiling was stopped");
        if (!passed)
            return sp_graph_check(graph, error);
        link_program(graph);
    }
    graph->compiled = true;
    return true;
}
