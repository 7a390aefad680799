/* Chooses how each value is stored, and adds copies where a node or the caller needs another order.
 *
 * The kernels of wide convolutions want channels last. A channels-first graph with several of them
 * is quicker if the values between its windows are stored channels last. The first window then
 * reads one layout and writes the other, and so may the last. */
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"
#include "core/ops/kinds.h"

enum { WIDE_GROUP = 16 }; /* input channels */

static bool is_channels_first_window(const sp_node_entry *node)
{
    return node->def.kind == SP_NODE_WINDOW && node->def.window.layout == SP_CHANNELS_FIRST;
}

static bool prefers_channels_last(const sp_graph *graph)
{
    int wide = 0;
    for (int i = 0; i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        sp_op op;
        if (is_channels_first_window(node) && sp_window_op(node, graph->types, &op, NULL))
            wide +=
                sp_kind_info_of(op.kind)->is_convolution && op.channels / op.groups >= WIDE_GROUP;
    }
    return wide > 1;
}

/* Appends a node that copies *value in row-major order, and replaces *value by the copy. */
static bool copy_value(sp_graph *graph, sp_node_list *program, sp_value *value)
{
    sp_value copy = sp_add_value(graph, SP_COMPUTED, graph->types[*value]);
    const sp_node_entry identity = {.def = {.kind = SP_NODE_TRANSPOSE,
                                            .inputs = value,
                                            .input_count = 1,
                                            .transpose = {{0, 1, 2, 3, 4, 5, 6}}},
                                    .output = copy,
                                    .output_count = 1};
    if (!copy || !sp_append_node(graph, program, &identity))
        return false;

    *value = copy;
    return true;
}

static bool reads_channels_last(const sp_graph *graph, const sp_node_entry *node)
{
    for (int i = 0; i < node->def.input_count; i++)
        if (graph->values[node->inputs[i]].channels_last &&
            graph->types[node->inputs[i]].shape.rank == graph->types[node->output].shape.rank)
            return true;
    return false;
}

/* Measured: with more output channels, a copy after the last window is quicker. */
enum { MOST_TRANSPOSED_CHANNELS = 64 };

static bool writes_row_major(const sp_graph *graph, const sp_node_entry *node)
{
    if (!is_channels_first_window(node) || !graph->values[node->output].leaves_graph)
        return false;
    return graph->types[node->output].shape.sizes[1] <= MOST_TRANSPOSED_CHANNELS;
}

/* Unpooling reads its indices in the layout of its input. */
static bool match_indices(sp_graph *graph, sp_node_list *program, sp_node_entry *node)
{
    sp_value *x = &node->inputs[SP_WINDOW_INPUT], *indices = &node->inputs[SP_WINDOW_INDICES];
    if (graph->values[*x].channels_last == graph->values[*indices].channels_last)
        return true;
    return copy_value(graph, program, graph->values[*x].channels_last ? x : indices);
}

static bool place_node(sp_graph *graph, sp_node_list *program, sp_node_entry *node, bool transposes)
{
    sp_layout_rule rule = sp_class_of(node)->layout_rule;
    bool channels_last = rule == SP_KEEPS_LAYOUT ? reads_channels_last(graph, node)
                                                 : transposes && is_channels_first_window(node);
    if (writes_row_major(graph, node))
        channels_last = false;
    /* A channels-first window takes its input in either layout. */
    bool needs_copy = rule == SP_NEEDS_ROW_MAJOR && !is_channels_first_window(node) &&
                      graph->values[node->inputs[0]].channels_last;
    if (needs_copy && !copy_value(graph, program, &node->inputs[0]))
        return false;
    if (sp_reads_indices(&node->def) && !match_indices(graph, program, node))
        return false;
    for (int i = 0; i < node->output_count; i++)
        graph->values[node->output + i].channels_last = channels_last;
    return sp_append_node(graph, program, node) != NULL;
}

/* A node writes each output straight into the caller's memory, in row-major order. */
static bool place_output(sp_graph *graph, sp_node_list *program, int index)
{
    sp_value *output = &graph->outputs.items[index];
    bool needs_copy =
        graph->values[*output].origin != SP_COMPUTED || graph->values[*output].channels_last;
    for (int earlier = 0; earlier < index; earlier++)
        needs_copy |= graph->outputs.items[earlier] == *output;
    return !needs_copy || copy_value(graph, program, output);
}

static void mark_leaving_values(sp_graph *graph)
{
    for (int i = 0; i < graph->outputs.count; i++) {
        sp_value value = graph->outputs.items[i];
        const sp_node_entry *node;
        while ((node = sp_private_producer(graph, value))) {
            graph->values[value].leaves_graph = true;
            if (node->def.kind != SP_NODE_CLIP)
                break;
            value = node->inputs[0];
        }
    }
}

bool sp_choose_layouts(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    bool transposes = prefers_channels_last(graph), placed = true;
    mark_leaving_values(graph);
    sp_node_list program = {0};
    for (int i = 0; placed && i < graph->program.count; i++)
        placed = place_node(graph, &program, &graph->program.items[i], transposes);
    for (int i = 0; placed && i < graph->outputs.count; i++)
        placed = place_output(graph, &program, i);
    sp_release_nodes(graph, &graph->program);
    graph->program = program;
    return placed;
}
