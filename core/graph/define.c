/* Defining a graph, and what follows from the definition alone. */
#include "core/base/arith.h"
#include "core/graph/graph.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/window.h"
#include "core/ops/precision.h"

#include <string.h>

bool sp_graph_check(const sp_graph *graph, sp_error *error)
{
    if (!graph)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the graph");
    const sp_error *failure = &graph->failure;
    if (failure->code != SP_OK)
        return sp_fail(error, failure->code, failure->field, "%s", failure->message);
    return true;
}

/* Whether the definition may go on. A compiled graph is shared, so it is left untouched. */
static bool is_open(const sp_graph *graph)
{
    return sp_graph_check(graph, NULL) && !graph->compiled;
}

static bool is_defined(const sp_graph *graph, sp_value value)
{
    return value > SP_NO_VALUE && value < graph->defined_value_count;
}

static bool check_shape(const sp_shape *shape, int64_t least, sp_error *error)
{
    if (shape->rank < 0 || shape->rank > SP_MAX_AXES)
        return sp_fail(error, SP_VALUE_ERROR, "shape", "a shape has 0 to %d axes, got %d",
                       SP_MAX_AXES, shape->rank);
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->sizes[i] < least)
            return sp_fail(error, SP_VALUE_ERROR, "shape", "shape %s has a negative size",
                           sp_describe_shape(shape).text);
        count = sp_times(count, sp_max(shape->sizes[i], 1));
    }
    if (count >= SP_SIZE_LIMIT)
        return sp_fail(error, SP_TOO_LARGE, "shape", "shape %s has 2^56 elements or more",
                       sp_describe_shape(shape).text);
    return true;
}

static sp_value define_tensor(sp_graph *graph, sp_origin origin, sp_dtype dtype, sp_shape shape)
{
    if (!is_open(graph))
        return SP_NO_VALUE;
    if (sp_dtype_size(dtype) == 0) {
        sp_fail(&graph->failure, SP_TYPE_ERROR, "dtype", "%u is no element type", dtype);
        return SP_NO_VALUE;
    }
    if (!check_shape(&shape, origin == SP_CONSTANT ? 0 : SP_ANY_SIZE, &graph->failure))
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
    if (is_defined(graph, constant) && graph->values[constant].origin == SP_CONSTANT)
        graph->values[constant].data = data;
    else
        sp_fail(&graph->failure, SP_VALUE_ERROR, NULL, "value %d is not a constant", constant);
}

static bool check_inputs(const sp_graph *graph, const sp_node_entry *node, sp_error *error)
{
    const sp_node_class *kind = sp_class_of(node);
    const sp_node *def = &node->def;
    if (!def->inputs || def->input_count < kind->least_inputs ||
        def->input_count > kind->most_inputs)
        return sp_fail(error, SP_VALUE_ERROR, "inputs", "it cannot take %d inputs",
                       def->inputs ? def->input_count : 0);
    if ((unsigned)def->precision >= SP_PRECISION_COUNT)
        return sp_fail(error, SP_VALUE_ERROR, "precision", "%u is no precision", def->precision);
    for (int i = 0; i < def->input_count; i++) {
        bool omitted = def->inputs[i] == SP_NO_VALUE && i > 0 && kind->has_weights;
        if (!omitted && !is_defined(graph, def->inputs[i]))
            return sp_fail(error, SP_VALUE_ERROR, "inputs",
                           "input %d is value %d, which has not been defined", i, def->inputs[i]);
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
    bool has_indices = node->kind == SP_NODE_WINDOW && node->window.index_order != SP_INDEX_NONE &&
                       !sp_reads_indices(node);
    const sp_node_entry given = {*node, .output = graph->value_count,
                                 .output_count = 1 + has_indices};
    if (!check_inputs(graph, &given, error)) {
        sp_name_node_in_error(&given, error);
        return SP_NO_VALUE;
    }
    for (int i = 0; i < given.output_count; i++)
        if (!sp_add_value(graph, SP_COMPUTED, (sp_tensor_type){0}))
            return SP_NO_VALUE;
    const sp_node_entry *added = sp_append_node(graph, &graph->defined, &given);
    if (!added || !sp_infer_node(added, graph->types, error))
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

/* ---- Shapes for particular inputs ---- */

static bool fits(const sp_shape *given, const sp_shape *defined)
{
    for (int i = 0; i < defined->rank && given->rank == defined->rank; i++)
        if (defined->sizes[i] != SP_ANY_SIZE && defined->sizes[i] != given->sizes[i])
            return false;
    return given->rank == defined->rank;
}

static bool set_input_shape(const sp_graph *graph, int index, const sp_shape *given,
                            sp_tensor_type *types, sp_error *error)
{
    sp_shape *shape = &types[graph->inputs.items[index]].shape;
    if (!given && sp_shape_count(shape) != SP_ANY_SIZE)
        return true;
    if (!given)
        return sp_fail(error, SP_VALUE_ERROR, "inputs", "input %d needs a shape that fits %s",
                       index, sp_describe_shape(shape).text);
    if (!check_shape(given, 0, error))
        return false;
    if (!fits(given, shape))
        return sp_fail(error, SP_VALUE_ERROR, "inputs", "input %d must have shape %s, got %s",
                       index, sp_describe_shape(shape).text, sp_describe_shape(given).text);
    *shape = *given;
    return true;
}

bool sp_infer_list(const sp_graph *graph, const sp_node_list *list, const sp_shape *inputs,
                   sp_tensor_type *types, sp_error *error)
{
    for (int i = 0; i < list->count; i++)
        for (int k = 0; k < list->items[i].output_count; k++)
            types[list->items[i].output + k].shape.rank = -1;
    for (int i = 0; i < graph->inputs.count; i++)
        if (!set_input_shape(graph, i, inputs ? &inputs[i] : NULL, types, error))
            return false;
    for (int i = 0; i < list->count; i++)
        if (!sp_infer_node(&list->items[i], types, error))
            return false;
    return true;
}

bool sp_graph_infer(const sp_graph *graph, const sp_shape *inputs, sp_tensor_type *types_out,
                    sp_error *error)
{
    if (!sp_graph_check(graph, error))
        return false;
    memcpy(types_out, graph->types, (size_t)graph->defined_value_count * sizeof *types_out);
    return sp_infer_list(graph, &graph->defined, inputs, types_out, error);
}
