#include "core/graph/nodes/views.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"

static void set_shape(const sp_node_entry *node, const sp_inference *facts, sp_shape shape)
{
    facts->types[node->output] = (sp_tensor_type){sp_input_type(node, facts, 0)->dtype, shape};
}

/* ---- Transpose ---- */

bool sp_infer_transpose(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *input = &sp_input_type(node, facts, 0)->shape;
    sp_shape result = *input;
    bool taken[SP_MAX_AXES] = {0};
    for (int i = 0; i < input->rank; i++) {
        int axis = node->def.transpose.order[i];
        if (axis < 0 || axis >= input->rank || taken[axis])
            return sp_fail(error, SP_VALUE_ERROR, "order",
                           "the order must name each axis of shape %s once",
                           sp_describe_shape(input).text);
        taken[axis] = true;
        result.sizes[i] = input->sizes[axis];
    }
    set_shape(node, facts, result);
    return true;
}

bool sp_view_transposed(const sp_node_entry *node, const sp_inference *facts,
                        const sp_strides *input, sp_strides *output_out)
{
    *output_out = *input;
    for (int i = 0; i < facts->types[node->output].shape.rank; i++)
        output_out->steps[i] = input->steps[node->def.transpose.order[i]];
    return true;
}

/* ---- The same elements in the same order ---- */

/* Reads input 1. If it is not known, then neither is any size. */
static bool read_shape(const sp_node_entry *node, const sp_inference *facts, sp_shape *shape_out,
                       bool *is_known_out, sp_error *error)
{
    sp_parameter given;
    if (!sp_read_integers(node, facts, 1, "shape", &given, error))
        return false;
    if (given.count > SP_MAX_AXES)
        return sp_fail(error, SP_VALUE_ERROR, "shape", "a shape has 0 to %d axes, got %d",
                       SP_MAX_AXES, given.count);
    *shape_out = sp_unknown_sizes(given.count);
    for (int i = 0; given.is_known && i < given.count; i++)
        shape_out->sizes[i] = given.items[i].i;
    *is_known_out = given.is_known;
    return true;
}

/* Gives the one size that is SP_ANY_SIZE what the others leave. False if nothing fits. */
static bool fill_open_size(const sp_shape *input, bool zero_keeps_size, sp_shape *shape)
{
    if (shape->rank < 0 || shape->rank > SP_MAX_AXES)
        return false;
    sp_shape rest = *input; /* without the unknown sizes that are kept, which cancel */
    int64_t fixed = 1, *open = NULL;
    for (int i = 0; i < shape->rank; i++) {
        int64_t *size = &shape->sizes[i];
        if (*size == SP_ANY_SIZE && !open) {
            open = size;
            continue;
        }
        bool keeps = *size == 0 && zero_keeps_size;
        if (*size < 0 || (keeps && i >= input->rank))
            return false;
        if (keeps)
            *size = input->sizes[i];
        if (*size == SP_ANY_SIZE)
            rest.sizes[i] = 1;
        else
            fixed = sp_times(fixed, *size);
    }
    int64_t count = sp_shape_count(&rest);
    if (count == SP_ANY_SIZE)
        return true;
    if (!open || fixed == 0)
        return !open && fixed == count;
    *open = count / fixed;
    return count % fixed == 0;
}

bool sp_infer_reshape(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *input = &sp_input_type(node, facts, 0)->shape;
    sp_shape asked = node->def.reshape;
    bool is_known = true;
    if (sp_input_of(node, 1) && !read_shape(node, facts, &asked, &is_known, error))
        return false;
    sp_shape shape = asked;
    if (is_known && !fill_open_size(input, node->def.zero_keeps_size, &shape))
        return sp_fail(error, SP_VALUE_ERROR, "shape", "shape %s cannot become %s",
                       sp_describe_shape(input).text, sp_describe_shape(&asked).text);
    set_shape(node, facts, shape);
    return true;
}

bool sp_infer_flatten(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *input = &sp_input_type(node, facts, 0)->shape;
    int axis = node->def.flatten.axis;
    if (axis != input->rank && !sp_read_axis(axis, input, &axis, error))
        return false;
    sp_shape rows = *input, columns = *input;
    rows.rank = axis;
    for (int i = 0; i < axis; i++)
        columns.sizes[i] = 1;
    set_shape(node, facts, (sp_shape){2, {sp_shape_count(&rows), sp_shape_count(&columns)}});
    return true;
}

bool sp_infer_squeeze(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *input = &sp_input_type(node, facts, 0)->shape;
    if (!sp_read_axes(&node->def.axes, input, &(sp_axis_list){0}, error))
        return false;
    bool is_listed = node->def.axes.count > 0;
    unsigned axes = sp_working_axes(&node->def, input);
    sp_shape result = {0};
    for (int i = 0; i < input->rank; i++) {
        int64_t size = input->sizes[i];
        bool goes = is_listed ? axes >> i & 1 : size == 1;
        if (goes && size != 1 && size != SP_ANY_SIZE)
            return sp_fail(error, SP_VALUE_ERROR, "axes", "axis %d of shape %s must have size 1", i,
                           sp_describe_shape(input).text);
        if (!goes)
            result.sizes[result.rank++] = size;
    }
    if (!is_listed && sp_shape_count(input) == SP_ANY_SIZE)
        result.rank = -1;
    set_shape(node, facts, result);
    return true;
}

bool sp_infer_unsqueeze(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_shape *input = &sp_input_type(node, facts, 0)->shape;
    int added = node->def.axes.count;
    if (added < 0 || added > SP_MAX_AXES - input->rank)
        return sp_fail(error, SP_VALUE_ERROR, "axes",
                       "shape %s cannot gain %d axes, since a shape has at most %d",
                       sp_describe_shape(input).text, added, SP_MAX_AXES);
    sp_shape result = sp_unknown_sizes(input->rank + added);
    if (!sp_read_axes(&node->def.axes, &result, &(sp_axis_list){0}, error))
        return false;
    unsigned axes = added ? sp_working_axes(&node->def, &result) : 0;
    for (int i = 0, next = 0; i < result.rank; i++)
        result.sizes[i] = axes >> i & 1 ? 1 : input->sizes[next++];
    set_shape(node, facts, result);
    return true;
}

bool sp_view_reshaped(const sp_node_entry *node, const sp_inference *facts, const sp_strides *input,
                      sp_strides *output_out)
{
    return sp_reshape_strides(&sp_input_type(node, facts, 0)->shape, input,
                              &facts->types[node->output].shape, output_out);
}

/* ---- Expand ---- */

bool sp_infer_expand(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_shape shape = {0};
    bool is_known = false;
    if (!read_shape(node, facts, &shape, &is_known, error))
        return false;
    for (int i = 0; is_known && i < shape.rank; i++)
        if (shape.sizes[i] < 0)
            return sp_fail(error, SP_VALUE_ERROR, "shape", "shape %s has a negative size",
                           sp_describe_shape(&shape).text);
    if (shape.rank >= 0 &&
        !sp_broadcast(&sp_input_type(node, facts, 0)->shape, &shape, &shape, error))
        return false;
    set_shape(node, facts, shape);
    return true;
}

bool sp_view_expanded(const sp_node_entry *node, const sp_inference *facts, const sp_strides *input,
                      sp_strides *output_out)
{
    const sp_shape *from = &sp_input_type(node, facts, 0)->shape;
    const sp_shape *to = &facts->types[node->output].shape;
    *output_out = (sp_strides){input->first};
    for (int i = 0, added = to->rank - from->rank; i < from->rank; i++)
        if (from->sizes[i] == to->sizes[added + i])
            output_out->steps[added + i] = input->steps[i];
    return true;
}
