/* Chooses the layouts that windows read and write, before their filters are packed. Reshaping
 * arranges all other values around them.
 *
 * The kernels of wide or quantized convolutions want channels last. A channels-first graph with
 * several of them is quicker if the values between its windows are stored channels last. The first
 * window then reads one layout and writes the other, and so may the last. */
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
    const sp_inference facts = sp_facts_of(graph);
    int wide = 0;
    for (int i = 0; i < graph->program.count; i++) {
        const sp_node_entry *node = &graph->program.items[i];
        sp_op op;
        if (!is_channels_first_window(node) || !sp_window_op(node, &facts, &op, NULL))
            continue;
        if (sp_kind_info_of(op.kind)->is_convolution)
            wide += op.channels / op.groups >= WIDE_GROUP || op.quantization.rounding;
    }
    return wide > 1;
}

/* Measured: with more output channels, a copy after the last window is quicker. */
enum { MOST_TRANSPOSED_CHANNELS = 64 };

static bool writes_row_major(const sp_graph *graph, const sp_node_entry *node)
{
    if (!is_channels_first_window(node) || !graph->values[node->output].leaves_graph)
        return false;
    return graph->types[node->output].shape.sizes[1] <= MOST_TRANSPOSED_CHANNELS;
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

/* Whether the node's output is usually stored in the order of its inputs. */
static bool keeps_order(const sp_node_entry *node)
{
    sp_node_kind kind = node->def.kind;
    sp_layout_rule rule = sp_class_of(node)->layout_rule;
    return rule == SP_READS_ANY_STEPS || rule == SP_READS_DENSE || kind == SP_NODE_SLICE ||
           kind == SP_NODE_SPLIT;
}

/* A window reads row-major only what still has the order of the caller's tensors. */
static void choose_for_windows(sp_graph *graph)
{
    for (int i = 0; i < graph->program.count; i++) {
        sp_node_entry *node = &graph->program.items[i];
        bool is_reordered = !keeps_order(node);
        for (int k = 0; k < node->def.input_count; k++)
            is_reordered |= graph->values[node->inputs[k]].is_reordered;
        graph->values[node->output].is_reordered = is_reordered;
        if (!is_channels_first_window(node))
            continue;
        node->reads_last = graph->values[node->inputs[SP_WINDOW_INPUT]].is_reordered;
        node->writes_last = !writes_row_major(graph, node);
    }
}

static void mark_wanted_values(sp_graph *graph)
{
    for (int i = graph->program.count - 1; i >= 0; i--) {
        const sp_node_entry *node = &graph->program.items[i];
        int rank = graph->types[node->output].shape.rank;
        if (!node->reads_last && !(keeps_order(node) && graph->values[node->output].is_wanted_last))
            continue;
        for (int k = 0; k < node->def.input_count; k++)
            if (graph->types[node->inputs[k]].shape.rank == rank)
                graph->values[node->inputs[k]].is_wanted_last = true;
    }
}

bool sp_choose_layouts(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    if (!prefers_channels_last(graph))
        return true;
    mark_leaving_values(graph);
    choose_for_windows(graph);
    mark_wanted_values(graph);
    return true;
}
