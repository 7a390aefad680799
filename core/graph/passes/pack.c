/* Packs filters so that they suit any input size, and keeps only the constants that are still
 * needed afterwards. Nodes with the same weights and op share one packed copy. */
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"
#include "core/ops/problem.h"

enum { STEPS_PER_COMPARISON = 4 };

static bool has_filter(const sp_entry *node)
{
    return node->def.kind == SP_NODE_WINDOW && sp_input_of(node, SP_WINDOW_FILTER);
}

/* Of the input; SP_ANY_SIZE if they are not known. */
static int64_t channels_of(const sp_graph *graph, const sp_entry *node)
{
    const sp_shape *input = &graph->types[node->inputs[SP_WINDOW_INPUT]].shape;
    return input->sizes[sp_channel_axis(node->def.window.layout, input->rank)];
}

/* Whether the two differ in nothing but their inputs' batch and spatial sizes. */
static bool are_twins(const sp_graph *graph, const sp_entry *a, const sp_entry *b)
{
    if (!has_filter(b) || a->inputs[SP_WINDOW_FILTER] != b->inputs[SP_WINDOW_FILTER] ||
        sp_input_of(a, SP_WINDOW_BIAS) != sp_input_of(b, SP_WINDOW_BIAS))
        return false;
    if (channels_of(graph, a) != channels_of(graph, b) || a->def.precision != b->def.precision)
        return false;
    return sp_same_window(&a->def.window, &b->def.window);
}

static void find_owners(sp_compiler *compiler)
{
    const sp_graph *graph = compiler->graph;
    sp_entry *nodes = graph->program.items;
    for (int i = 0; i < graph->program.count; i++) {
        if (!has_filter(&nodes[i]))
            continue;
        int owner = graph->values[nodes[i].inputs[SP_WINDOW_FILTER]].readers > 1 ? 0 : i;
        while (owner < i && !are_twins(graph, &nodes[i], &nodes[owner]))
            owner++;
        nodes[i].weights_owner = owner;
        if (!sp_spend(&compiler->meter, (int64_t)i * STEPS_PER_COMPARISON))
            return;
    }
}

/* A graph that runs once packs ahead only to share a filter, or to release its own copy early. */
static bool is_worth_packing(const sp_graph *graph, const sp_entry *node)
{
    const sp_value_entry *filter = &graph->values[node->inputs[SP_WINDOW_FILTER]];
    if (!sp_is_conv(node->def.window.kind) || channels_of(graph, node) == SP_ANY_SIZE)
        return false;
    return !graph->options.single_use || filter->readers > 1 || filter->owns_data;
}

/* Leaves the node unpacked if its algorithm packs for one size only. */
static bool pack(sp_compiler *compiler, sp_entry *node)
{
    sp_graph *graph = compiler->graph;
    sp_plan_options options = compiler->options;
    options.resizable = true;
    sp_op op;
    sp_stored_window_op(graph, node, graph->types, &op);
    op.batch = op.batch ? op.batch : 1;
    node->packed = sp_plan_create(&op, graph->values[node->inputs[SP_WINDOW_FILTER]].data,
                                  graph->values[sp_input_of(node, SP_WINDOW_BIAS)].data, &options,
                                  &graph->failure);
    if (!node->packed)
        return false;
    if (!sp_plan_is_resizable(node->packed)) {
        sp_plan_destroy(node->packed);
        node->packed = NULL;
    }
    return true;
}

/* Replaces the caller's data by a copy that the graph owns. */
static bool keep(sp_compiler *compiler, sp_value constant)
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
        sp_entry *node = &graph->program.items[i];
        if (!has_filter(node))
            continue;
        if (node->weights_owner != i)
            node->packed = graph->program.items[node->weights_owner].packed;
        else if (is_worth_packing(graph, node) && !pack(compiler, node))
            return false;
        for (int k = SP_WINDOW_FILTER; node->packed && k < node->def.input_count; k++)
            if (--graph->values[node->inputs[k]].readers == 0)
                sp_drop_data(graph, node->inputs[k]);
    }
    for (sp_value value = 1; value < graph->value_count; value++) {
        const sp_value_entry *entry = &graph->values[value];
        if (entry->readers == 0)
            sp_drop_data(graph, value);
        else if (entry->data && !entry->owns_data && !graph->options.single_use &&
                 !keep(compiler, value))
            return false;
    }
    return true;
}
