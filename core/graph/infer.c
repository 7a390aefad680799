#include "core/graph/infer.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/evaluate.h"
#include "core/graph/nodes/classes.h"

#include <string.h>

bool sp_check_shape(const sp_shape *shape, int64_t least, sp_error *error)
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

/* ---- One node ---- */

/* Whether the node's output counts as known, given what is known of its inputs. */
static bool can_be_known(const sp_node_entry *node, const sp_inference *facts)
{
    sp_node_kind kind = node->def.kind;
    if (kind == SP_NODE_WINDOW || kind == SP_NODE_MATMUL || !sp_class_of(node)->run)
        return false;
    const sp_shape *shape = &facts->types[node->output].shape;
    int64_t count = sp_shape_count(shape);
    if (shape->rank < 0 || count == SP_ANY_SIZE || count > SP_MOST_KNOWN)
        return false;
    if (kind == SP_NODE_SHAPE)
        return sp_shape_count(&facts->types[node->inputs[0]].shape) != SP_ANY_SIZE;
    for (int i = 0; i < node->def.input_count; i++)
        if (node->inputs[i] && !facts->contents[node->inputs[i]].is_known)
            return false;
    return node->def.input_count <= SP_MOST_KNOWN;
}

bool sp_infer_values(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    if (!sp_infer_node(node, facts, error))
        return false;
    if (!facts->contents || facts->contents[node->output].is_known || !can_be_known(node, facts))
        return true;
    sp_tensor inputs[SP_MOST_KNOWN];
    for (int i = 0; i < node->def.input_count; i++)
        inputs[i].data = (char *)facts->contents[node->inputs[i]].data;
    sp_contents *output = &facts->contents[node->output];
    sp_run run = {.outputs[0].data = (char *)output->data,
                  .facts = facts,
                  .options = &(sp_run_options){0},
                  .meter = &(sp_meter){0},
                  .error = error};
    output->is_known = sp_evaluate(&(sp_task){node}, inputs, &run);
    if (output->is_known)
        return true;
    facts->types[node->output].shape.rank = -1;
    return sp_name_node_in_error(node, error);
}

/* ---- The whole definition ---- */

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
    if (!sp_check_shape(given, 0, error))
        return false;
    if (!fits(given, shape))
        return sp_fail(error, SP_VALUE_ERROR, "inputs", "input %d must have shape %s, got %s",
                       index, sp_describe_shape(shape).text, sp_describe_shape(given).text);
    *shape = *given;
    return true;
}

bool sp_infer_nodes(const sp_graph *graph, const sp_inference *facts, sp_error *error)
{
    for (int i = 0; i < graph->defined.count; i++)
        if (!sp_infer_values(&graph->defined.items[i], facts, error))
            return false;
    return true;
}

/* What the definition alone has told holds for every size. */
static void start_from_definition(const sp_graph *graph, const sp_inference *facts)
{
    memcpy(facts->types, graph->types, (size_t)graph->defined_value_count * sizeof *facts->types);
    for (sp_value value = 0; value < graph->defined_value_count; value++) {
        if (graph->values[value].definer >= 0)
            facts->types[value].shape.rank = -1;
        if (facts->contents && graph->contents[value].is_known)
            facts->contents[value] = graph->contents[value];
        else if (facts->contents)
            facts->contents[value].is_known = false;
    }
}

bool sp_graph_infer_contents(const sp_graph *graph, const sp_shape *inputs,
                             const sp_inference *inference, sp_error *error)
{
    if (!sp_graph_check(graph, error))
        return false;
    start_from_definition(graph, inference);
    for (int i = 0; i < graph->inputs.count; i++)
        if (!set_input_shape(graph, i, inputs ? &inputs[i] : NULL, inference->types, error))
            return false;
    return sp_infer_nodes(graph, inference, error);
}

/* The graph's own allocator is not used, since several threads may be here at once. */
bool sp_graph_infer(const sp_graph *graph, const sp_shape *inputs, sp_tensor_type *types_out,
                    sp_error *error)
{
    if (!sp_graph_check(graph, error))
        return false;
    const sp_allocator standard = {0};
    sp_inference facts = {types_out};
    if (graph->has_parameters) {
        facts.contents =
            sp_allocate(&standard, (size_t)graph->defined_value_count * sizeof *facts.contents);
        if (!facts.contents) {
            start_from_definition(graph, &facts);
            return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the shapes");
        }
    }
    bool inferred = sp_graph_infer_contents(graph, inputs, &facts, error);
    sp_release(&standard, facts.contents);
    return inferred;
}
