/* The TFLite ops that pad, rearrange or join tensors, and those that make shapes. */
#include "api/models/tflite/readers.h"

/* ---- Padding and blocks ---- */

/* A quantized tensor is padded with the integer that stands for 0. */
static sp_node zero_pad(const lowering *o)
{
    sp_node node = {SP_NODE_PAD, .pad.fill = SP_FILL_CONSTANT};
    node.pad.fill_value.i = net_tensor_scaling(o->output).zero_point;
    return node;
}

sp_value tflite_pad(lowering *o)
{
    sp_node node = zero_pad(o);
    if (o->row->variant != SP_FILL_CONSTANT) {
        bool is_symmetric = o->options->mirror_mode == TFLITE_SYMMETRIC;
        node =
            (sp_node){SP_NODE_PAD, .pad.fill = is_symmetric ? SP_FILL_SYMMETRIC : SP_FILL_REFLECT};
    }
    return BUILD(o->b, node, lowering_input(o, 0), lowering_input(o, 1), lowering_input(o, 2));
}

static sp_value move_batch(lowering *o, sp_node blocks)
{
    sp_value x = lowering_input(o, 0), amounts = lowering_input(o, 2);
    sp_node pad = zero_pad(o);
    fixed_integers sizes;
    if (!lowering_integers(o, 1, "block shape", 2, &sizes))
        return SP_NO_VALUE;
    if (sizes.count == 0 || sizes.count != lowering_rank(o, x) - 2)
        return lowering_refuse(o, "its block shape needs a size for each spatial axis");
    for (int i = 0; i < sizes.count; i++) {
        blocks.blocks.sizes[i] = sizes.values[i];
        pad.axes.items[pad.axes.count++] = 1 + i;
    }
    if (blocks.blocks.kind == SP_SPACE_TO_BATCH)
        return BUILD(o->b, blocks, BUILD(o->b, pad, x, amounts));
    sp_value crops = lowering_function(o, SP_FUNCTION_NEGATE, amounts);
    return BUILD(o->b, pad, BUILD(o->b, blocks, x), crops);
}

sp_value tflite_blocks(lowering *o)
{
    sp_blocks_kind kind = (sp_blocks_kind)o->row->variant;
    int size = o->options->block_size;
    sp_node node = {SP_NODE_BLOCKS, .blocks = {kind, SP_CHANNELS_LAST, {size, size}}};
    if (kind == SP_SPACE_TO_BATCH || kind == SP_BATCH_TO_SPACE)
        return move_batch(o, node);
    return BUILD(o->b, node, lowering_input(o, 0));
}

/* ---- Axes ---- */

/* Old files have the shape among the options, where [0] stands for a scalar's. */
sp_value tflite_reshape(lowering *o)
{
    sp_value x = lowering_input(o, 0), sizes = lowering_input(o, 1);
    if (sizes && lowering_rank(o, sizes) == 1)
        return lowering_binary(o, SP_NODE_RESHAPE, x, sizes);
    tflite_integers option = o->options->sizes;
    if (option.count > SP_MAX_AXES)
        return lowering_refuse(o, "its output has more than %d axes", SP_MAX_AXES);
    sp_shape shape = {option.count == 1 && option.values[0] == 0 ? 0 : (int)option.count};
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = option.values[i];
    return lowering_reshape(o, x, shape);
}

sp_value tflite_squeeze(lowering *o)
{
    tflite_integers axes = o->options->sizes;
    sp_node node = {SP_NODE_SQUEEZE};
    if (axes.count > SP_MAX_AXES)
        return lowering_refuse(o, "it lists more than %d axes", SP_MAX_AXES);
    for (int i = 0; i < axes.count; i++)
        node.axes.items[node.axes.count++] = axes.values[i];
    return BUILD(o->b, node, lowering_input(o, 0));
}

sp_value tflite_expand_dims(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    int axis;
    if (!lowering_axis(o, 1, lowering_rank(o, x) + 1, &axis))
        return SP_NO_VALUE;
    return lowering_on_axis(o, SP_NODE_UNSQUEEZE, x, axis);
}

sp_value tflite_transpose(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    sp_node node = {SP_NODE_TRANSPOSE};
    int rank = lowering_rank(o, x);
    fixed_integers order;
    if (!lowering_integers(o, 1, "order", rank, &order))
        return SP_NO_VALUE;
    for (int i = 0; i < rank; i++) {
        if (i >= order.count || order.values[i] < -rank || order.values[i] >= rank)
            return lowering_refuse(o, "its order must list each of the input's %d axes", rank);
        node.transpose.order[i] = (int)(order.values[i] + rank) % rank;
    }
    return BUILD(o->b, node, x);
}

/* ---- Joining and repeating ---- */

sp_value tflite_concatenation(lowering *o)
{
    sp_node node = {SP_NODE_CONCAT, .concat.axis = o->options->axis};
    sp_value parts[ANY_NUMBER];
    if (o->options->activation != TFLITE_NO_ACTIVATION)
        return lowering_refuse(o, "it cannot have a fused activation");
    for (int i = 0; i < o->inputs.count; i++)
        parts[i] = lowering_input(o, i);
    return lowering_compute(o, node, parts, o->inputs.count, NULL);
}

sp_value tflite_pack(lowering *o)
{
    sp_node node = {SP_NODE_CONCAT, .concat.axis = o->options->axis};
    sp_value parts[ANY_NUMBER];
    for (int i = 0; i < o->inputs.count; i++)
        parts[i] = lowering_on_axis(o, SP_NODE_UNSQUEEZE, lowering_input(o, i), node.concat.axis);
    return builder_node(o->b, node, parts, o->inputs.count);
}

sp_value tflite_tile(lowering *o)
{
    sp_value x = lowering_input(o, 0);
    fixed_integers multiples;
    if (!lowering_integers(o, 1, "multiples", SP_MAX_AXES, &multiples))
        return SP_NO_VALUE;
    if (multiples.count != lowering_rank(o, x))
        return lowering_refuse(o, "it needs a multiple for each axis");
    for (int axis = 0; axis < multiples.count; axis++) {
        int64_t count = multiples.values[axis];
        if (count < 1 || count > MOST_COPIES)
            return lowering_refuse(o, "its multiples must be in 1..%d", MOST_COPIES);
        x = builder_repeat(o->b, x, axis, (int)count);
    }
    return x;
}

sp_value tflite_broadcast(lowering *o)
{
    return lowering_binary(o, SP_NODE_EXPAND, lowering_input(o, 0), lowering_input(o, 1));
}

sp_value tflite_fill(lowering *o)
{
    return lowering_binary(o, SP_NODE_EXPAND, lowering_input(o, 1), lowering_input(o, 0));
}

/* ---- Shapes ---- */

sp_value tflite_shape(lowering *o)
{
    sp_value sizes = BUILD(o->b, (sp_node){SP_NODE_SHAPE}, lowering_input(o, 0));
    return builder_cast(o->b, sizes, o->output->type.dtype);
}

sp_value tflite_range(lowering *o)
{
    return BUILD(o->b, (sp_node){SP_NODE_RANGE}, lowering_input(o, 0), lowering_input(o, 1),
                 lowering_input(o, 2));
}
