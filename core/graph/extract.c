/* Defines a part of one graph anew in another. */
#include "core/base/memory.h"
#include "core/graph/graph.h"

enum { NEEDED = -1 };

typedef struct extraction {
    sp_graph *into;
    const sp_graph *graph;
    sp_inference facts;
    sp_value *copies; /* by value: its number in `into`, NEEDED, or SP_NO_VALUE */
} extraction;

static bool check_values(const extraction *e, const sp_value *values, int count)
{
    for (int i = 0; i < count; i++)
        if (values[i] <= SP_NO_VALUE || values[i] >= e->graph->defined_value_count)
            return sp_fail(&e->into->failure, SP_VALUE_ERROR, NULL, "value %d has not been defined",
                           values[i]);
    return true;
}

static void need(const extraction *e, sp_value value)
{
    if (value && !e->copies[value])
        e->copies[value] = NEEDED;
}

/* A known value that follows from shapes becomes a constant, so that the values with those shapes
 * are not needed. Any other keeps its node, which compiling may want to see. */
static const sp_node_entry *node_to_copy(const extraction *e, sp_value value)
{
    const sp_value_entry *entry = &e->graph->values[value];
    if (entry->definer < 0 || (entry->needs_shapes && e->facts.contents[value].is_known))
        return NULL;
    return &e->graph->defined.items[entry->definer];
}

static void copy_node(const extraction *e, const sp_node_entry *node)
{
    sp_value *inputs = sp_graph_allocate(e->into, node->def.input_count, sizeof *inputs);
    if (!inputs)
        return;
    for (int i = 0; i < node->def.input_count; i++)
        inputs[i] = e->copies[node->inputs[i]];
    sp_node def = node->def;
    def.inputs = inputs;
    sp_value first = sp_graph_node(e->into, &def);
    for (int i = 0; i < node->output_count; i++)
        if (e->copies[node->output + i] == NEEDED)
            e->copies[node->output + i] = first + i;
    sp_release(&e->into->options.allocator, inputs);
}

static void copy_value(const extraction *e, sp_value value)
{
    const sp_value_entry *entry = &e->graph->values[value];
    const sp_tensor_type *type = &e->facts.types[value];
    const sp_node_entry *node = node_to_copy(e, value);
    if (node) {
        copy_node(e, node);
    } else if (entry->origin == SP_FROM_CALLER) {
        sp_fail(&e->into->failure, SP_VALUE_ERROR, NULL,
                "the outputs need value %d, which is not among the inputs", value);
    } else {
        const void *data =
            entry->origin == SP_CONSTANT
                ? entry->data
                : sp_keep(e->into, e->facts.contents[value].data, sp_type_bytes(type), 1);
        e->copies[value] = sp_graph_constant(e->into, type->dtype, type->shape, data);
    }
}

static void copy_subgraph(const extraction *e, const sp_subgraph *subgraph)
{
    int count = e->graph->defined_value_count;
    for (sp_value value = 0; value < count; value++)
        e->copies[value] = SP_NO_VALUE;
    for (int i = 0; i < subgraph->input_count; i++) {
        const sp_tensor_type *type = &e->facts.types[subgraph->inputs[i]];
        e->copies[subgraph->inputs[i]] = sp_graph_input(e->into, type->dtype, type->shape);
    }
    for (int i = 0; i < subgraph->output_count; i++)
        need(e, subgraph->outputs[i]);
    for (sp_value value = count - 1; value > SP_NO_VALUE; value--) {
        const sp_node_entry *node = e->copies[value] == NEEDED ? node_to_copy(e, value) : NULL;
        for (int i = 0; node && i < node->def.input_count; i++)
            need(e, node->inputs[i]);
    }
    for (sp_value value = 1; value < count && e->into->failure.code == SP_OK; value++)
        if (e->copies[value] == NEEDED)
            copy_value(e, value);
    for (int i = 0; i < subgraph->output_count; i++)
        sp_graph_output(e->into, e->copies[subgraph->outputs[i]]);
}

void sp_graph_extract(sp_graph *into, const sp_graph *graph, const sp_inference *inference,
                      const sp_subgraph *subgraph)
{
    if (!sp_graph_check(into, NULL) || into->compiled || !sp_graph_check(graph, &into->failure))
        return;
    if (graph->compiled) {
        sp_fail(&into->failure, SP_VALUE_ERROR, NULL, "a compiled graph has no constants to share");
        return;
    }
    extraction e = {into, graph, inference ? *inference : sp_facts_of(graph)};
    if (!check_values(&e, subgraph->inputs, subgraph->input_count) ||
        !check_values(&e, subgraph->outputs, subgraph->output_count))
        return;
    e.copies = sp_graph_allocate(into, graph->defined_value_count, sizeof *e.copies);
    if (e.copies)
        copy_subgraph(&e, subgraph);
    sp_release(&into->options.allocator, e.copies);
}
