#include "api/models/tflite/hybrid.h"

#include <float.h>

enum { SYMMETRIC_STEPS = 127, ASYMMETRIC_STEPS = 255 };

static sp_value reduce(lowering *o, sp_reduce_kind kind, sp_value x, int first_axis)
{
    sp_node node = {SP_NODE_REDUCE, .reduce = {kind, .keeps_axes = true}};
    for (int axis = first_axis; axis < lowering_rank(o, x); axis++)
        node.axes.items[node.axes.count++] = axis;
    return BUILD(o->b, node, x);
}

static sp_value with_number(lowering *o, sp_node_kind kind, sp_value x, double number)
{
    return lowering_binary(o, kind, x, lowering_float(o, number));
}

/* An input of zeros has no range, and any scale suits it. */
static sp_value scale_for(lowering *o, sp_value range, int steps)
{
    return with_number(o, SP_NODE_MAXIMUM, with_number(o, SP_NODE_DIVIDE, range, steps), FLT_MIN);
}

static sp_value level_of(lowering *o, sp_value x, sp_value scale)
{
    return lowering_function(o, SP_FUNCTION_ROUND, lowering_binary(o, SP_NODE_DIVIDE, x, scale));
}

sp_value hybrid_round_input(lowering *o, sp_value x, int first_axis, hybrid_levels levels)
{
    if (levels == SYMMETRIC_LEVELS) {
        sp_value magnitudes = lowering_function(o, SP_FUNCTION_ABS, x);
        sp_value largest = reduce(o, SP_REDUCE_MAX, magnitudes, first_axis);
        sp_value scale = scale_for(o, largest, SYMMETRIC_STEPS);
        return lowering_binary(o, SP_NODE_MULTIPLY, level_of(o, x, scale), scale);
    }
    sp_value low = with_number(o, SP_NODE_MINIMUM, reduce(o, SP_REDUCE_MIN, x, first_axis), 0);
    sp_value high = with_number(o, SP_NODE_MAXIMUM, reduce(o, SP_REDUCE_MAX, x, first_axis), 0);
    sp_value range = lowering_binary(o, SP_NODE_SUBTRACT, high, low);
    sp_value scale = scale_for(o, range, ASYMMETRIC_STEPS);
    sp_value top = with_number(o, SP_NODE_ADD, level_of(o, low, scale), ASYMMETRIC_STEPS);
    sp_value level = lowering_binary(o, SP_NODE_MINIMUM, level_of(o, x, scale), top);
    return lowering_binary(o, SP_NODE_MULTIPLY, level, scale);
}

hybrid_levels hybrid_levels_of_conv(const net_tensor *filter, int64_t channels)
{
    bool has_groups = channels != filter->type.shape.sizes[3];
    /* This compares each scale with the next. */
    size_t compared = (size_t)(filter->scale_count - 1) * sizeof *filter->scales;
    bool has_one_scale = memcmp((const char *)filter->scales, filter->scales + 1, compared) == 0;
    return has_one_scale && !has_groups ? SYMMETRIC_LEVELS : ASYMMETRIC_LEVELS;
}
