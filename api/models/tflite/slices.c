/* The TFLite ops that take a part of a tensor. Their bounds may follow from the size of the model's
 * inputs, so they are worked out by nodes too. */
#include "api/models/tflite/readers.h"

static sp_value gather(lowering *o, sp_value x, int axis, sp_value indices)
{
    sp_node node = {SP_NODE_GATHER, .gather.axis = axis};
    return BUILD(o->b, node, x, indices);
}

sp_value tflite_gather(lowering *o)
{
    if (o->options->batch_dims != 0)
        return lowering_refuse(o, "batch_dims other than 0 are not supported");
    return gather(o, lowering_input(o, 0), o->options->axis, lowering_input(o, 1));
}

/* ---- Equal or listed parts ---- */

static sp_value split(lowering *o, sp_value x, int axis, sp_value sizes)
{
    sp_node node = {SP_NODE_SPLIT, .split = {axis, o->parts, o->part}};
    return BUILD(o->b, node, x, sizes);
}

sp_value tflite_split(lowering *o)
{
    sp_value x = lowering_input(o, 1);
    int axis;
    if (!lowering_axis(o, 0, lowering_rank(o, x), &axis))
        return SP_NO_VALUE;
    return split(o, x, axis, SP_NO_VALUE);
}

sp_value tflite_split_v(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    int axis;
    if (!lowering_axis(o, 2, lowering_rank(o, x), &axis))
        return SP_NO_VALUE;
    return split(o, x, axis, lowering_input(o, 1));
}

sp_value tflite_unpack(lowering *o)
{
    int axis = o->options->axis;
    return lowering_on_axis(o, SP_NODE_SQUEEZE, split(o, lowering_input(o, 0), axis, SP_NO_VALUE),
                            axis);
}

/* ---- Ranges ---- */

/* A size of -1 takes the rest of its axis. The remainder turns it into a very large size. */
sp_value tflite_slice(lowering *o)
{
    sp_value starts = builder_cast(o->b, lowering_input(o, 1), SP_INT64);
    sp_value sizes = builder_cast(o->b, lowering_input(o, 2), SP_INT64);
    sizes = lowering_binary(o, SP_NODE_MODULO, sizes, lowering_list_of(o, INT64_C(1) << 60));
    return BUILD(o->b, (sp_node){SP_NODE_SLICE}, lowering_input(o, 0), starts,
                 lowering_binary(o, SP_NODE_ADD, starts, sizes));
}

/* A strided slice is a Python subscript. Bit i of each mask is about its entry i. */
typedef struct subscript {
    lowering *o;
    fixed_integers strides;
    int axes[SP_MOST_KNOWN]; /* of each entry, once the new axes are inserted */
} subscript;

static bool has_bit(int mask, int entry)
{
    return ((unsigned)mask >> entry) & 1;
}

static bool is_ellipsis(const subscript *s, int entry)
{
    return has_bit(s->o->options->ellipsis_mask, entry);
}

static bool is_new_axis(const subscript *s, int entry)
{
    return has_bit(s->o->options->new_axis_mask, entry) && !is_ellipsis(s, entry);
}

static bool reads_axis(const subscript *s, int entry)
{
    return !is_ellipsis(s, entry) && !is_new_axis(s, entry);
}

static bool is_index(const subscript *s, int entry)
{
    return reads_axis(s, entry) && has_bit(s->o->options->shrink_axis_mask, entry);
}

/* Entries after the ellipsis count from the last axis. */
static bool place_entries(subscript *s, int rank)
{
    int count = s->strides.count, ellipses = 0;
    for (int i = 0; i < count; i++)
        rank += is_new_axis(s, i);
    for (int i = 0; i < count; i++) {
        s->axes[i] = ellipses > 0 ? rank - (count - i) : i;
        ellipses += is_ellipsis(s, i);
    }
    return ellipses <= 1 && count - ellipses <= rank && rank <= SP_MAX_AXES;
}

static sp_value insert_new_axes(const subscript *s, sp_value x)
{
    for (int i = 0; i < s->strides.count; i++)
        if (is_new_axis(s, i))
            x = lowering_on_axis(s->o, SP_NODE_UNSQUEEZE, x, s->axes[i]);
    return x;
}

/* One entry's element of an input, as a list of one int64. */
static sp_value bound(const subscript *s, int input, int entry)
{
    sp_value bounds = builder_cast(s->o->b, lowering_input(s->o, input), SP_INT64);
    return gather(s->o, bounds, 0, lowering_list_of(s->o, entry));
}

static sp_value start_of(const subscript *s, int entry)
{
    if (!has_bit(s->o->options->begin_mask, entry))
        return bound(s, 1, entry);
    return lowering_list_of(s->o, s->strides.values[entry] > 0 ? 0 : -1);
}

static sp_value end_of(const subscript *s, int entry)
{
    if (has_bit(s->o->options->end_mask, entry))
        return lowering_list_of(s->o, s->strides.values[entry] > 0 ? INT64_MAX : INT64_MIN);
    sp_value end = bound(s, 2, entry);
    return s->o->options->end_is_offset
               ? lowering_binary(s->o, SP_NODE_ADD, end, bound(s, 1, entry))
               : end;
}

static sp_value take_ranges(const subscript *s, sp_value x)
{
    builder *b = s->o->b;
    sp_node node = {SP_NODE_SLICE}, join = {SP_NODE_CONCAT};
    sp_value starts[SP_MAX_AXES], ends[SP_MAX_AXES];
    int64_t steps[SP_MAX_AXES];
    for (int i = 0; i < s->strides.count; i++) {
        if (!reads_axis(s, i) || is_index(s, i))
            continue;
        int place = node.axes.count++;
        node.axes.items[place] = s->axes[i];
        starts[place] = start_of(s, i);
        ends[place] = end_of(s, i);
        steps[place] = s->strides.values[i];
    }
    int count = node.axes.count;
    if (count == 0)
        return x;
    return BUILD(b, node, x, builder_node(b, join, starts, count),
                 builder_node(b, join, ends, count), builder_integers(b, steps, count));
}

/* Each index drops its axis, so the last goes first. */
static sp_value take_indices(const subscript *s, sp_value x)
{
    for (int i = s->strides.count - 1; i >= 0; i--)
        if (is_index(s, i))
            x = gather(s->o, x, s->axes[i], lowering_reshape(s->o, start_of(s, i), (sp_shape){0}));
    return x;
}

sp_value tflite_strided_slice(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    subscript s = {o};
    if (!lowering_integers(o, 3, "strides", SP_MAX_AXES + 1, &s.strides))
        return SP_NO_VALUE;
    if (!place_entries(&s, lowering_rank(o, x)))
        return lowering_refuse(o, "its ranges and masks do not fit the input's axes");
    return take_indices(&s, take_ranges(&s, insert_new_axes(&s, x)));
}
