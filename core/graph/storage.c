/* A graph's memory. */
#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/graph.h"

#include <limits.h>
#include <string.h>

struct sp_kept {
    struct sp_kept *next;
    uint64_t items[];
};

sp_graph *sp_graph_create(const sp_graph_options *options)
{
    const sp_graph_options chosen = options ? *options : (sp_graph_options){0};
    sp_graph *graph = sp_allocate(&chosen.allocator, sizeof *graph);
    if (!graph)
        return NULL;
    *graph = (sp_graph){.options = chosen};
    sp_add_value(graph, SP_CONSTANT, (sp_tensor_type){.shape.rank = -1}); /* SP_NO_VALUE */
    graph->defined_value_count = graph->value_count;
    return graph;
}

bool sp_graph_check(const sp_graph *graph, sp_error *error)
{
    if (!graph)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for the graph");
    const sp_error *failure = &graph->failure;
    if (failure->code != SP_OK)
        return sp_fail(error, failure->code, failure->field, "%s", failure->message);
    return true;
}

void sp_release_nodes(sp_graph *graph, sp_node_list *list)
{
    for (int i = 0; i < list->count; i++) {
        sp_release(&graph->options.allocator, list->items[i].inputs);
        if (list->items[i].weights_owner == i)
            sp_plan_destroy(list->items[i].packed);
    }
    sp_release(&graph->options.allocator, list->items);
    *list = (sp_node_list){0};
}

void sp_graph_destroy(sp_graph *graph)
{
    if (!graph)
        return;
    const sp_allocator allocator = graph->options.allocator;
    sp_release_nodes(graph, &graph->program);
    sp_release_nodes(graph, &graph->defined);
    for (sp_value value = 0; value < graph->value_count; value++)
        sp_drop_data(graph, value);
    for (struct sp_kept *kept = graph->kept, *next; kept; kept = next) {
        next = kept->next;
        sp_release(&allocator, kept);
    }
    void *const blocks[] = {graph->types,        graph->contents,      graph->values,
                            graph->inputs.items, graph->outputs.items, graph};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        sp_release(&allocator, blocks[i]);
}

void *sp_graph_allocate(sp_graph *graph, int64_t count, int64_t size)
{
    void *block = sp_allocate(&graph->options.allocator, (size_t)sp_max(sp_times(count, size), 1));
    if (!block)
        sp_fail(&graph->failure, SP_NO_MEMORY, NULL, "out of memory for the graph");
    return block;
}

void *sp_keep(sp_graph *graph, const void *items, int64_t count, int64_t size)
{
    int64_t bytes = sp_times(count, size);
    struct sp_kept *kept = sp_graph_allocate(graph, (int64_t)sizeof *kept + bytes, 1);
    if (!kept)
        return NULL;
    kept->next = graph->kept;
    graph->kept = kept;
    return items ? memcpy(kept->items, items, (size_t)bytes) : kept->items;
}

/* Returns `items`, or a larger copy that replaces it, with room for one more than `count`. */
static void *make_room(sp_graph *graph, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 4) {
        sp_fail(&graph->failure, SP_TOO_LARGE, NULL, "the graph has too many values");
        return NULL;
    }
    void *larger = sp_graph_allocate(graph, 2 * count + 8, (int64_t)size);
    if (!larger)
        return NULL;
    if (items)
        memcpy(larger, items, (size_t)count * size);
    sp_release(&graph->options.allocator, items);
    *capacity = 2 * count + 8;
    return larger;
}

sp_value sp_add_value(sp_graph *graph, sp_origin origin, sp_tensor_type type)
{
    int count = graph->value_count;
    sp_tensor_type *types =
        make_room(graph, graph->types, count, &graph->type_capacity, sizeof *types);
    if (!types)
        return SP_NO_VALUE;
    graph->types = types;
    sp_value_entry *values =
        make_room(graph, graph->values, count, &graph->value_capacity, sizeof *values);
    if (!values)
        return SP_NO_VALUE;
    graph->values = values;
    sp_contents *contents =
        make_room(graph, graph->contents, count, &graph->contents_capacity, sizeof *contents);
    if (!contents)
        return SP_NO_VALUE;
    graph->contents = contents;
    contents[count].is_known = false;
    types[count] = type;
    values[count] = (sp_value_entry){
        .origin = origin, .definer = -1, .follows_shapes = origin == SP_CONSTANT, .producer = -1};
    return graph->value_count++;
}

bool sp_append_value(sp_graph *graph, sp_value_list *list, sp_value value)
{
    sp_value *items = make_room(graph, list->items, list->count, &list->capacity, sizeof *items);
    if (!items)
        return false;
    list->items = items;
    items[list->count++] = value;
    return true;
}

sp_node_entry *sp_append_node(sp_graph *graph, sp_node_list *list, const sp_node_entry *node)
{
    sp_node_entry *items =
        make_room(graph, list->items, list->count, &list->capacity, sizeof *items);
    if (!items)
        return NULL;
    list->items = items;
    int count = node->def.input_count;
    sp_value *inputs = sp_graph_allocate(graph, (int64_t)count + SP_MOST_WEIGHTS, sizeof *inputs);
    if (!inputs)
        return NULL;
    sp_node_entry *copy = &items[list->count++];
    *copy = *node;
    copy->def.inputs = copy->inputs = inputs;
    if (count > 0)
        memcpy(inputs, node->def.inputs, (size_t)count * sizeof *inputs);
    copy->weights_owner = -1;
    return copy;
}

void *sp_allocate_constant(sp_graph *graph, sp_value value)
{
    void *data = sp_graph_allocate(graph, sp_type_bytes(&graph->types[value]), 1);
    graph->values[value].origin = SP_CONSTANT;
    graph->values[value].data = data;
    graph->values[value].owns_data = true;
    return data;
}

void sp_note_contents(sp_graph *graph, sp_value constant)
{
    const sp_tensor_type *type = &graph->types[constant];
    const void *data = graph->values[constant].data;
    sp_contents *contents = &graph->contents[constant];
    int64_t count = sp_shape_count(&type->shape);
    contents->is_known = count == 0 || (data && count <= SP_MOST_KNOWN);
    if (contents->is_known && count > 0)
        memcpy(contents->data, data, (size_t)sp_type_bytes(type));
}

void sp_drop_data(sp_graph *graph, sp_value value)
{
    sp_value_entry *entry = &graph->values[value];
    if (entry->owns_data)
        sp_release(&graph->options.allocator, (void *)entry->data);
    entry->data = NULL;
    entry->owns_data = false;
}
