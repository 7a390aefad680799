/* Defining a graph, and what follows from the definition alone. */
#include "core/graph/infer.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/window.h"
#include "core/ops/precision.h"

/* Whether the definition may go on. A compiled graph is shared, so it is left untouched. */
static bool is_open(const sp_graph *graph)
{
    return sp_graph_check(graph, NULL) && !graph->compiled;
}

static bool is_defined(const sp_graph *graph, sp_value value)
{
    return value > SP_NO_VALUE && value < graph->defined_value_count;
}

static sp_value define_tensor(sp_graph *graph, sp_origin origin, sp_dtype dtype, sp_shape shape)
{
    if (!is_open(graph))
        return SP_NO_VALUE;
    if (sp_dtype_size(dtype) == 0) {
        sp_fail(&graph->failure, SP_TYPE_ERROR, "dtype", "%u is no element type", dtype);
        return SP_NO_VALUE;
    }
    if (!sp_check_shape(&shape, origin == SP_CONSTANT ? 0 : SP_ANY_SIZE, &graph->failure))
        return SP_NO_VALUE;
    sp_value value = sp_add_value(graph, origin, (sp_tensor_type){dtype, shape});
    graph->defined_value_count = graph->value_count;
    return value;
}

sp_value sp_graph_input(sp_graph *graph, sp_dtype dtype, sp_shape shape)
{
    sp_value value = define_tensor(graph, SP_FROM_CALLER, dtype, shape);
    if (!value)
        return SP_NO_VALUE;
    return sp_append_value(graph, &graph->inputs, value) ? value : SP_NO_VALUE;
}

sp_value sp_graph_constant(sp_graph *graph, sp_dtype dtype, sp_shape shape, const void *data)
{
    sp_value value = define_tensor(graph, SP_CONSTANT, dtype, shape);
    sp_graph_set_data(graph, value, data);
    return value;
}

void sp_graph_set_data(sp_graph *graph, sp_value constant, const void *data)
{
    if (!is_open(graph))
        return;
    if (!is_defined(graph, constant) || graph->values[constant].origin != SP_CONSTANT) {
        sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "value %d is not a constant", constant);
        return;
    }
    graph->values[constant].data = data;
    sp_note_contents(graph, constant);
}

static bool check_inputs(const sp_graph *graph, const sp_node_entry *node, sp_error *error)
{
    const sp_node_class *kind = sp_class_of(node);
    const sp_node *def = &node->def;
    if ((!def->inputs && def->input_count != 0) || def->input_count < kind->least_inputs ||
        def->input_count > kind->most_inputs)
        return sp_fail(error, SP_VALUE_ERROR, "inputs", "it cannot take %d inputs",
                       def->inputs ? def->input_count : 0);
    if ((unsigned)def->precision >= SP_PRECISION_COUNT)
        return sp_fail(error, SP_VALUE_ERROR, "precision", "%u is no precision", def->precision);
    for (int i = 0; i < def->input_count; i++) {
        if (def->inputs[i] == SP_NO_VALUE && i >= kind->least_inputs && def->kind != SP_NODE_CONCAT)
            continue;
        if (!is_defined(graph, def->inputs[i]))
            return sp_fail(error, SP_VALUE_ERROR, "inputs",
                           "input %d is value %d, which has not been defined", i, def->inputs[i]);
        if (sp_is_parameter(node, i) && !graph->values[def->inputs[i]].follows_shapes)
            return sp_fail(error, SP_VALUE_ERROR, "inputs",
                           "input %d must follow from constants and shapes, but it depends on the "
                           "elements of an input",
                           i);
    }
    return true;
}

static bool check_quantized(const sp_node_entry *node, sp_error *error)
{
    const sp_quantized *quantized = &node->def.quantized;
    if (!quantized->rule)
        return true;
    if (!sp_class_of(node)->may_be_quantized)
        return sp_fail(error, SP_VALUE_ERROR, "rule", "this kind of node takes no sp_quantized");
    if ((unsigned)quantized->rule > SP_IN_FLOAT || !quantized->inputs)
        return sp_fail(error, SP_VALUE_ERROR, "rule",
                       "it needs a rule, and a scale for each input");
    return true;
}

static bool check_opaque(const sp_node *def, sp_error *error)
{
    if (def->opaque.output_count < 1 || !def->opaque.types)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "it needs the type of at least one output");
    for (int i = 0; i < def->opaque.output_count; i++) {
        const sp_tensor_type *type = &def->opaque.types[i];
        if (sp_dtype_size(type->dtype) == 0)
            return sp_fail(error, SP_TYPE_ERROR, "dtype", "%u is no element type", type->dtype);
        if (type->shape.rank != -1 && !sp_check_shape(&type->shape, SP_ANY_SIZE, error))
            return false;
    }
    return true;
}

/* An array that is NULL or has no proper count stays as it is, for the checks to find. */
static const void *keep_array(sp_graph *graph, const void *items, int64_t count, size_t size)
{
    return items && count > 0 ? sp_keep(graph, items, count, (int64_t)size) : items;
}

/* Points the node to copies of its arrays. */
static bool keep_arrays(sp_graph *graph, sp_node_entry *node)
{
    sp_node *def = &node->def;
    if (def->quantized.rule)
        def->quantized.inputs =
            keep_array(graph, def->quantized.inputs, sp_count_operands(node), sizeof(sp_scaling));
    if (def->kind == SP_NODE_OPAQUE)
        def->opaque.types =
            keep_array(graph, def->opaque.types, node->output_count, sizeof(sp_tensor_type));
    if (def->kind == SP_NODE_WINDOW) {
        sp_quantization *q = &def->window.quantization;
        sp_channel_integers *const lists[] = {&q->filter_zero_points, &q->multipliers, &q->shifts};
        for (size_t i = 0; i < sizeof lists / sizeof(sp_channel_integers *); i++)
            lists[i]->values =
                keep_array(graph, lists[i]->values, lists[i]->count, sizeof(int32_t));
        q->filter_scales.values =
            keep_array(graph, q->filter_scales.values, q->filter_scales.count, sizeof(float));
    }
    return sp_graph_check(graph, NULL);
}

static int count_outputs(const sp_node *def)
{
    if (def->kind == SP_NODE_OPAQUE)
        return def->opaque.output_count;
    bool has_indices = def->kind == SP_NODE_WINDOW && def->window.index_order != SP_INDEX_NONE;
    return 1 + (has_indices && !sp_reads_indices(def));
}

/* An opaque node's outputs may be anything, so they are given the benefit of the doubt. */
static bool add_outputs(sp_graph *graph, const sp_node_entry *node)
{
    bool follows_shapes = true, needs_shapes = node->def.kind == SP_NODE_SHAPE;
    for (int i = 0; i < node->def.input_count && node->def.kind != SP_NODE_OPAQUE; i++) {
        sp_value input = node->def.inputs[i];
        follows_shapes &= !sp_reads_data(node, i) || graph->values[input].follows_shapes;
        needs_shapes |= graph->values[input].needs_shapes;
        graph->has_parameters |= input && !sp_reads_data(node, i);
    }
    for (int i = 0; i < node->output_count; i++) {
        sp_value output = sp_add_value(graph, SP_COMPUTED, (sp_tensor_type){0});
        if (!output)
            return false;
        graph->values[output].definer = graph->defined.count;
        graph->values[output].follows_shapes = follows_shapes;
        graph->values[output].needs_shapes = needs_shapes;
    }
    return true;
}

sp_value sp_graph_node(sp_graph *graph, const sp_node *node)
{
    if (!is_open(graph))
        return SP_NO_VALUE;
    sp_error *error = &graph->failure;
    if ((unsigned)node->kind >= SP_NODE_KIND_COUNT) {
        sp_fail(error, SP_VALUE_ERROR, "kind", "%u is no kind of node", node->kind);
        return SP_NO_VALUE;
    }
    sp_node_entry given = {*node, .output = graph->value_count,
                           .output_count = count_outputs(node)};
    bool valid = check_inputs(graph, &given, error) && check_quantized(&given, error);
    if (valid && node->kind == SP_NODE_OPAQUE)
        valid = check_opaque(node, error);
    if (!valid) {
        sp_name_node_in_error(&given, error);
        return SP_NO_VALUE;
    }
    if (!keep_arrays(graph, &given) || !add_outputs(graph, &given))
        return SP_NO_VALUE;
    const sp_node_entry *added = sp_append_node(graph, &graph->defined, &given);
    const sp_inference facts = sp_facts_of(graph);
    if (!added || !sp_infer_values(added, &facts, error))
        return SP_NO_VALUE;
    graph->defined_value_count = graph->value_count;
    return added->output;
}

void sp_graph_output(sp_graph *graph, sp_value value)
{
    if (!is_open(graph))
        return;
    if (is_defined(graph, value))
        sp_append_value(graph, &graph->outputs, value);
    else
        sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "the output %d has not been defined", value);
}

int sp_graph_value_count(const sp_graph *graph)
{
    return graph ? graph->defined_value_count : 0;
}

sp_tensor_type sp_graph_value_type(const sp_graph *graph, sp_value value)
{
    return graph && is_defined(graph, value) ? graph->types[value]
                                             : (sp_tensor_type){.shape.rank = -1};
}

const void *sp_graph_known_data(const sp_graph *graph, sp_value value)
{
    if (!graph || !is_defined(graph, value) || !graph->contents[value].is_known)
        return NULL;
    return graph->contents[value].data;
}

const sp_node *sp_graph_producer(const sp_graph *graph, sp_value value)
{
    if (!graph || !is_defined(graph, value) || graph->values[value].definer < 0)
        return NULL;
    return &graph->defined.items[graph->values[value].definer].def;
}

bool sp_graph_resolve(const sp_graph *graph, const sp_inference *inference, sp_value value,
                      sp_node *node_out)
{
    if (!sp_graph_producer(graph, value) || inference->types[value].shape.rank < 0)
        return false;
    const sp_node_entry *node = &graph->defined.items[graph->values[value].definer];
    *node_out = node->def;
    if (node->def.kind == SP_NODE_PAD)
        return sp_resolve_pad(node, inference, node_out);
    if (node->def.kind != SP_NODE_WINDOW)
        return true;
    if (sp_shape_count(&inference->types[node->inputs[0]].shape) == SP_ANY_SIZE ||
        sp_shape_count(&inference->types[value].shape) == SP_ANY_SIZE)
        return false;
    node_out->input_count = sp_count_operands(node);
    return sp_window_op(node, inference, &node_out->window, NULL);
}
