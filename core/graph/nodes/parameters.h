/* Reads the axes and the parameters of a node. */
#ifndef SP_GRAPH_PARAMETERS_H
#define SP_GRAPH_PARAMETERS_H

#include "core/graph/node.h"

static inline const sp_tensor_type *sp_input_type(const sp_node_entry *node,
                                                  const sp_inference *facts, int index)
{
    return &facts->types[sp_input_of(node, index)];
}

/* Turns a negative axis into the one that it stands for. */
bool sp_read_axis(int axis, const sp_shape *shape, int *axis_out, sp_error *error);

/* The same for a list, in which no axis may come twice. An empty list becomes all axes. */
bool sp_read_axes(const sp_axis_list *axes, const sp_shape *shape, sp_axis_list *axes_out,
                  sp_error *error);

/* A bit for each axis that a valid reduction, softmax or norm works along. */
unsigned sp_working_axes(const sp_node *def, const sp_shape *shape);

typedef struct sp_parameter {
    bool is_given, is_known;
    int count; /* of its elements; 0 if it is not given, and SP_ANY_SIZE if that is not known */
    sp_scalar items[SP_MOST_KNOWN];
} sp_parameter;

/* `name` is for messages. The items are `i` for the first function, and `f` for the second. A
 * parameter that is not given counts as known. */
bool sp_read_integers(const sp_node_entry *node, const sp_inference *facts, int input,
                      const char *name, sp_parameter *parameter_out, sp_error *error);
bool sp_read_floats(const sp_node_entry *node, const sp_inference *facts, int input,
                    const char *name, sp_parameter *parameter_out, sp_error *error);

/* Fails if the parameter is given, and is known to have another number of elements. */
bool sp_expect_count(const sp_parameter *parameter, int count, const char *name, sp_error *error);

/* Fails unless the type holds floats. */
bool sp_expect_floats(const sp_tensor_type *type, const char *name, sp_error *error);

#endif
