/* Packs filters so that they suit any input size, and keeps only the constants that are still
 * needed afterwards. Nodes with the same weights and op share one plan. Nodes with the same filter
 * share its packed copy wherever the packing is the same. */
#include "core/engine/create.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"
#include "core/ops/kinds.h"

enum { STEPS_PER_COMPARISON = 4, MOST_DONORS = 8 };

/* Of the input; SP_ANY_SIZE if they are not known. */
static int64_t channels_of(const sp_graph *graph, const sp_node_entry *node)
{
    const sp_shape *input = &graph->types[node->inputs[SP_WINDOW_INPUT]].shape;
    return input->sizes[sp_channel_axis(node->def.window.layout, input->rank)];
}

/* Whether the two differ only in their inputs' batch and spatial sizes. */
static bool differ_only_in_size(const sp_graph *graph, const sp_node_entry *a,
                                const sp_node_entry *b)
{
    if (!sp_filter_of(b) || a->inputs[SP_WINDOW_FILTER] != b->inputs[SP_WINDOW_FILTER] ||
        sp_input_of(a, SP_WINDOW_BIAS) != sp_input_of(b, SP_WINDOW_BIAS))
        return false;
    if (channels_of(graph, a) != channels_of(graph, b) || a->def.precision != b->def.precision)
        return false;
    if (a->reads_last != b->reads_last || a->writes_last != b->writes_last)
        return false;
    if (a->is_matmul != b->is_matmul || sp_input_of(a, SP_WINDOW_SIZES) ||
        sp_input_of(b, SP_WINDOW_SIZES))
        return false;
    return sp_same_window(&a->def.window, &b->def.window);
}

static void find_owners(sp_compiler *compiler)
{
    const sp_graph *graph = compiler->graph;
    sp_node_entry *nodes = graph->program.items;
    for (int i = 0; i < graph->program.count; i++) {
        if (!sp_filter_of(&nodes[i]))
            continue;
        nodes[i].shares_filter = graph->values[nodes[i].inputs[SP_WINDOW_FILTER]].readers > 1;
        int owner = nodes[i].shares_filter ? 0 : i;
        while (owner < i && !differ_only_in_size(graph, &nodes[i], &nodes[owner]))
            owner++;
        nodes[i].weights_owner = owner;
        if (!sp_spend(&compiler->meter, (int64_t)i * STEPS_PER_COMPARISON))
            return;
    }
}

/* A graph that runs once packs ahead only to share a filter, or to release its own copy early. */
static bool is_worth_packing(const sp_graph *graph, const sp_node_entry *node)
{
    const sp_value_entry *filter = &graph->values[node->inputs[SP_WINDOW_FILTER]];
    const sp_op *op = &node->def.window;
    bool filter_tells_channels = op->groups > 0 && op->filter_layout != SP_TAPS_ONLY;
    if (!sp_kind_info_of(op->kind)->is_convolution)
        return false;
    if (channels_of(graph, node) == SP_ANY_SIZE && !filter_tells_channels)
        return false;
    return !graph->options.single_use || filter->readers > 1 || filter->owns_data;
}

/* Lists the plans of earlier nodes that hold a packed copy of the node's filter. */
static int find_donors(sp_compiler *compiler, const sp_node_entry *node, const sp_plan **donors)
{
    const sp_node_entry *nodes = compiler->graph->program.items;
    int count = 0;
    if (!node->shares_filter || node->def.window.quantization.rounding)
        return 0;
    for (int i = 0; nodes + i < node && count < MOST_DONORS; i++) {
        if (!nodes[i].packed || nodes[i].weights_owner != i ||
            nodes[i].def.window.filter_layout != node->def.window.filter_layout)
            continue;
        if (nodes[i].inputs[SP_WINDOW_FILTER] == node->inputs[SP_WINDOW_FILTER] &&
            !sp_plan_shares_filter(nodes[i].packed))
            donors[count++] = nodes[i].packed;
    }
    sp_spend(&compiler->meter, (node - nodes) * STEPS_PER_COMPARISON);
    return count;
}

/* Leaves the node unpacked if its algorithm packs for one size only. */
static bool pack(sp_compiler *compiler, sp_node_entry *node)
{
    sp_graph *graph = compiler->graph;
    sp_plan_options options = compiler->options;
    options.resizable = true;
    options.cold |= graph->program.count > 1; /* as when it is reshaped */
    const sp_inference facts = sp_facts_of(graph);
    const sp_task task = {node, .reads_last = node->reads_last, .writes_last = node->writes_last};
    sp_op op = sp_stored_window_op(&task, &facts);
    for (int i = 0; i < op.rank; i++)
        op.axes[i].output = node->def.window.axes[i].output;
    op.batch = op.batch ? op.batch : 1;
    const sp_plan *donors[MOST_DONORS];
    const sp_plan_choices choices = {.donors = donors,
                                     .donor_count = find_donors(compiler, node, donors)};
    node->packed = sp_plan_create_with(&op, graph->values[node->inputs[SP_WINDOW_FILTER]].data,
                                       graph->values[sp_input_of(node, SP_WINDOW_BIAS)].data,
                                       &options, &choices, &graph->failure);
    if (!node->packed)
        return false;
    if (!sp_plan_is_resizable(node->packed)) {
        sp_plan_destroy(node->packed);
        node->packed = NULL;
    }
    return true;
}

/* Replaces the caller's data by a copy that the graph owns. */
static bool copy_constant(sp_compiler *compiler, sp_value constant)
{
    sp_graph *graph = compiler->graph;
    const sp_tensor_type *type = &graph->types[constant];
    const void *from = graph->values[constant].data;
    void *to = sp_allocate_constant(graph, constant);
    if (to)
        sp_copy_run(&compiler->meter, sp_kernels_for(type->dtype, SP_ISA_DEFAULT),
                    (int64_t)sp_dtype_size(type->dtype), to, from, sp_shape_count(&type->shape));
    return to != NULL;
}

bool sp_pack_weights(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    find_owners(compiler);
    for (int i = 0; i < graph->program.count && !compiler->meter.stopped; i++) {
        sp_node_entry *node = &graph->program.items[i];
        if (!sp_filter_of(node))
            continue;
        if (node->weights_owner != i)
            node->packed = graph->program.items[node->weights_owner].packed;
        else if (is_worth_packing(graph, node) && !pack(compiler, node))
            return false;
        /* Sizes that change may call for another packing. */
        bool is_final = node->packed && !sp_input_of(node, SP_WINDOW_SIZES);
        for (int k = SP_WINDOW_FILTER; is_final && k < node->def.input_count; k++)
            if (--graph->values[node->inputs[k]].readers == 0)
                sp_drop_data(graph, node->inputs[k]);
    }
    for (sp_value value = 1; value < graph->value_count; value++) {
        const sp_value_entry *entry = &graph->values[value];
        if (entry->readers == 0)
            sp_drop_data(graph, value);
        bool belongs_to_caller = entry->data && !entry->owns_data;
        if (!belongs_to_caller || graph->options.single_use)
            continue;
        if (!copy_constant(compiler, value))
            return false;
    }
    return true;
}
