#include "core/graph/nodes/parameters.h"

bool sp_read_axis(int axis, const sp_shape *shape, int *axis_out, sp_error *error)
{
    *axis_out = 0;
    if (axis < -shape->rank || axis >= shape->rank)
        return sp_fail(error, SP_VALUE_ERROR, "axis", "shape %s has no axis %d",
                       sp_describe_shape(shape).text, axis);
    *axis_out = axis < 0 ? axis + shape->rank : axis;
    return true;
}

bool sp_read_axes(const sp_axis_list *axes, const sp_shape *shape, sp_axis_list *axes_out,
                  sp_error *error)
{
    *axes_out = (sp_axis_list){shape->rank, {0, 1, 2, 3, 4, 5, 6}};
    if (axes->count < 0 || axes->count > shape->rank)
        return sp_fail(error, SP_VALUE_ERROR, "axes", "shape %s does not have %d axes",
                       sp_describe_shape(shape).text, axes->count);
    unsigned seen = 0;
    for (int i = 0; i < axes->count; i++) {
        int *axis = &axes_out->items[i];
        if (!sp_read_axis(axes->items[i], shape, axis, error))
            return false;
        if (seen >> *axis & 1)
            return sp_fail(error, SP_VALUE_ERROR, "axes", "axis %d is listed twice", *axis);
        seen |= 1U << *axis;
        axes_out->count = i + 1;
    }
    return true;
}

unsigned sp_working_axes(const sp_node *def, const sp_shape *shape)
{
    sp_axis_list axes = def->axes, read;
    if (def->kind == SP_NODE_LOCAL_NORM)
        axes = (sp_axis_list){1, {def->local_norm.axis}};
    sp_read_axes(&axes, shape, &read, NULL);
    unsigned bits = 0;
    for (int i = 0; i < read.count; i++)
        bits |= 1U << read.items[i];
    return bits;
}

static bool read_parameter(sp_value value, const sp_inference *facts, const char *name,
                           sp_parameter *parameter, sp_error *error)
{
    *parameter = (sp_parameter){.is_given = value != SP_NO_VALUE, .is_known = true};
    if (!value)
        return true;
    const sp_tensor_type *type = &facts->types[value];
    int64_t count = sp_shape_count(&type->shape);
    if (count > SP_MOST_KNOWN)
        return sp_fail(error, SP_VALUE_ERROR, name,
                       "the %s may have at most %d elements, got shape %s", name, SP_MOST_KNOWN,
                       sp_describe_shape(&type->shape).text);
    parameter->count = (int)count;
    parameter->is_known = facts->contents[value].is_known;
    for (int i = 0; parameter->is_known && i < count; i++)
        parameter->items[i] = sp_load(type->dtype, facts->contents[value].data, i);
    return true;
}

bool sp_read_integers(const sp_node_entry *node, const sp_inference *facts, int input,
                      const char *name, sp_parameter *parameter_out, sp_error *error)
{
    sp_value value = sp_input_of(node, input);
    if (!read_parameter(value, facts, name, parameter_out, error))
        return false;
    if (value && sp_dtype_kind(facts->types[value].dtype) == 'f')
        return sp_fail(error, SP_TYPE_ERROR, name, "the %s must hold integers, got %s", name,
                       sp_dtype_name(facts->types[value].dtype));
    return true;
}

bool sp_read_floats(const sp_node_entry *node, const sp_inference *facts, int input,
                    const char *name, sp_parameter *parameter_out, sp_error *error)
{
    sp_value value = sp_input_of(node, input);
    if (!read_parameter(value, facts, name, parameter_out, error))
        return false;
    return !value || sp_expect_floats(&facts->types[value], name, error);
}

bool sp_expect_count(const sp_parameter *parameter, int count, const char *name, sp_error *error)
{
    if (parameter->is_given && parameter->count != SP_ANY_SIZE && parameter->count != count)
        return sp_fail(error, SP_VALUE_ERROR, name, "the %s must have %d elements, got %d", name,
                       count, parameter->count);
    return true;
}

bool sp_expect_floats(const sp_tensor_type *type, const char *name, sp_error *error)
{
    if (sp_dtype_kind(type->dtype) != 'f')
        return sp_fail(error, SP_TYPE_ERROR, name, "the %s must hold floats, got %s", name,
                       sp_dtype_name(type->dtype));
    return true;
}
