/* How a graph is stored.
 *
 * The nodes that the caller defined stay as they are, so that sp_graph_infer() can answer for every
 * value. Compiling makes a second list of nodes, the program, and the passes rewrite that. */
#ifndef SP_GRAPH_H
#define SP_GRAPH_H

#include "core/graph/node.h"

typedef enum sp_origin { SP_COMPUTED, SP_FROM_CALLER, SP_CONSTANT } sp_origin;

typedef struct sp_value_entry {
    sp_origin origin;
    int definer;         /* an index into the defined nodes, if one makes it */
    const void *data;    /* of a constant; NULL once nothing needs it */
    bool owns_data;      /* the graph allocated it */
    bool follows_shapes; /* no input's elements go into it */
    bool needs_shapes;   /* the output of a shape node goes into it */
    bool is_reordered;   /* it need not be stored in the order of the caller's tensors */
    bool is_wanted_last; /* a window will read it with axis 1 innermost */
    bool leaves_graph;   /* it is read only to make an output, unchanged or clipped */
    /* Within the program, kept up to date between passes. */
    int readers;  /* of its data; being an output of the graph counts as one */
    int producer; /* an index into the program, or -1 */
} sp_value_entry;

/* Each node reads only values that come before it. */
typedef struct sp_node_list {
    sp_node_entry *items;
    int count, capacity;
} sp_node_list;

typedef struct sp_value_list {
    sp_value *items;
    int count, capacity;
} sp_value_list;

struct sp_graph {
    sp_graph_options options;
    sp_error failure; /* the first mistake; its code is SP_OK until there is one */
    bool compiled;

    bool has_parameters; /* or shape nodes; without them, no contents matter */

    /* These are indexed by value. Compiling adds constants after the defined values. */
    sp_tensor_type *types;
    sp_contents *contents;
    sp_value_entry *values;
    int value_count, defined_value_count, type_capacity, contents_capacity, value_capacity;
    struct sp_kept *kept; /* the arrays that nodes point to */

    sp_value_list inputs, outputs;
    sp_node_list defined, program;
};

/* What the definition alone tells. Adding a value moves it. */
static inline sp_inference sp_facts_of(const sp_graph *graph)
{
    return (sp_inference){graph->types, graph->contents};
}

/* These return false, NULL or SP_NO_VALUE when memory runs out, and set the graph's failure. */

void *sp_graph_allocate(sp_graph *graph, int64_t count, int64_t size);
/* Copies an array, for as long as the graph lasts. A NULL `items` is left to be filled. */
void *sp_keep(sp_graph *graph, const void *items, int64_t count, int64_t size);
sp_value sp_add_value(sp_graph *graph, sp_origin origin, sp_tensor_type type);
bool sp_append_value(sp_graph *graph, sp_value_list *list, sp_value value);

/* Appends a copy of `node` that has its own array of inputs, with room for SP_MOST_WEIGHTS more. */
enum { SP_MOST_WEIGHTS = 4 };
sp_node_entry *sp_append_node(sp_graph *graph, sp_node_list *list, const sp_node_entry *node);

/* Makes the value a constant that the graph owns, and returns its uninitialised data. */
void *sp_allocate_constant(sp_graph *graph, sp_value value);
void sp_drop_data(sp_graph *graph, sp_value value);

void sp_release_nodes(sp_graph *graph, sp_node_list *list);

/* Records the elements of a constant, if it has data and is small enough to count as known. */
void sp_note_contents(sp_graph *graph, sp_value constant);

#endif
