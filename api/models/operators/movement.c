/* The operators that move, pick or make elements, and so also those of shape arithmetic. */
#include "api/models/operators/tables.h"

static sp_value required_list(operation *o, int index, const char *name)
{
    return operation_static(o, operation_required(o, index, name, SP_INT64), name);
}

/* ---- Shapes ---- */

static sp_value build_reshape(operation *o)
{
    sp_value shape = required_list(o, 1, "shape");
    sp_node node = {.kind = SP_NODE_RESHAPE};
    node.zero_keeps_size = !operation_flag(o, "allowzero", false);
    return BUILD(o->b, node, o->inputs[0], shape);
}

static sp_value build_flatten(operation *o)
{
    sp_node node = {.kind = SP_NODE_FLATTEN, .flatten.axis = operation_axis(o, "axis", 1)};
    return BUILD(o->b, node, o->inputs[0]);
}

/* A squeeze or an unsqueeze. */
static sp_value build_unit_axes(operation *o)
{
    sp_node node = {.kind = (sp_node_kind)o->row->variant, .axes = operation_axes(o, 1, "axes")};
    if (node.kind == SP_NODE_UNSQUEEZE && node.axes.count == 0)
        return operation_fail(o, "axes", "it needs axes");
    return BUILD(o->b, node, o->inputs[0]);
}

static sp_value build_transpose(operation *o)
{
    int rank = operation_input_type(o).shape.rank;
    sp_axis_list order = operation_axes(o, -1, "perm");
    if (order.count != 0 && order.count != rank)
        return operation_fail(o, "perm", "perm must list each of the input's %d axes", rank);
    sp_node node = {.kind = SP_NODE_TRANSPOSE};
    for (int i = 0; i < rank; i++)
        node.transpose.order[i] = order.count ? order.items[i] : rank - 1 - i;
    return BUILD(o->b, node, o->inputs[0]);
}

static sp_value build_expand(operation *o)
{
    sp_value shape = required_list(o, 1, "shape");
    return BUILD(o->b, (sp_node){.kind = SP_NODE_EXPAND}, o->inputs[0], shape);
}

static sp_value build_blocks(operation *o)
{
    int64_t size = operation_integer(o, "blocksize", 0);
    sp_node node = {.kind = SP_NODE_BLOCKS, .blocks.kind = (sp_blocks_kind)o->row->variant};
    node.blocks.layout = o->channel_axis == 1 ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    node.blocks.sizes[0] = node.blocks.sizes[1] = size;
    node.blocks.channels_outermost =
        operation_word(o, "mode", (const char *const[]){"DCR", "CRD", NULL});
    if (size < 1)
        return operation_fail(o, "blocksize", "it needs a blocksize of at least 1");
    return BUILD(o->b, node, o->inputs[0]);
}

/* ---- Parts ---- */

static sp_value build_concat(operation *o)
{
    sp_node node = {.kind = SP_NODE_CONCAT};
    node.concat.axis = operation_axis(o, "axis", o->channel_axis);
    return builder_node(o->b, node, o->inputs, o->input_count);
}

static sp_value build_tile(operation *o)
{
    sp_value x = o->inputs[0];
    tensor repeats = operation_tensor(o, required_list(o, 1, "repeats"));
    if (sp_dtype_kind(repeats.dtype) != 'i' || repeats.count != operation_input_type(o).shape.rank)
        return operation_fail(o, "repeats", "repeats must have an integer for each axis");
    if (!repeats.data)
        return operation_decline(o, "it when repeats depends on a size");
    for (int axis = 0; axis < repeats.count; axis++) {
        int64_t count = tensor_at(&repeats, axis).i;
        if (count < 1 || count > MOST_COPIES)
            return operation_decline(
                o, text_format(o->b->job->arena, "it with repeats outside 1..%d", MOST_COPIES));
        x = builder_repeat(o->b, x, axis, (int)count);
    }
    /* A JSON step needs a value of its own. */
    return x == o->inputs[0] ? BUILD(o->b, (sp_node){.kind = SP_NODE_CONCAT}, x) : x;
}

static sp_value build_split(operation *o)
{
    sp_value sizes = operation_parameter(o, 1, "split", SP_INT64);
    int64_t listed = sizes ? operation_tensor(o, sizes).count : o->output_count;
    int64_t parts = operation_integer(o, "num_outputs", listed);
    if (parts < 1 || parts > MOST_FILE_TENSORS || o->output >= parts)
        return operation_fail(o, "part", "it has %" PRId64 " parts, and so no part %d", parts,
                              o->output);
    sp_node node = {.kind = SP_NODE_SPLIT};
    node.split.axis = operation_axis(o, "axis", 0);
    node.split.parts = (int)parts;
    node.split.part = o->output;
    return BUILD(o->b, node, o->inputs[0], sizes);
}

static sp_value build_slice(operation *o)
{
    sp_value starts = required_list(o, 1, "starts"), ends = required_list(o, 2, "ends");
    sp_node node = {.kind = SP_NODE_SLICE, .axes = operation_axes(o, 3, "axes")};
    return BUILD(o->b, node, o->inputs[0], starts, ends,
                 operation_parameter(o, 4, "steps", SP_INT64));
}

static sp_value build_gather(operation *o)
{
    sp_value indices = operation_required(o, 1, "indices", SP_INT64);
    sp_node node = {.kind = SP_NODE_GATHER, .gather.axis = operation_axis(o, "axis", 0)};
    return BUILD(o->b, node, o->inputs[0], indices);
}

static sp_value build_pad(operation *o)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    static const sp_fill fills[] = {SP_FILL_CONSTANT, SP_FILL_REFLECT, SP_FILL_EDGE, SP_FILL_WRAP};
    sp_value amounts = required_list(o, 1, "pads");
    sp_value value = operation_parameter(o, 2, o->opset < 11 ? "value" : "constant_value",
                                         operation_input_type(o).dtype);
    sp_node node = {.kind = SP_NODE_PAD, .axes = operation_axes(o, 3, "axes")};
    node.pad.fill = fills[operation_word(o, "mode", modes)];
    return BUILD(o->b, node, o->inputs[0], amounts,
                 node.pad.fill == SP_FILL_CONSTANT ? value : SP_NO_VALUE);
}

/* ---- Resizing ---- */

static sp_interpolation read_interpolation(operation *o)
{
    return (sp_interpolation)operation_word(
        o, "mode", (const char *const[]){"nearest", "linear", "cubic", NULL});
}

/* Upsample, and Resize at opset 10, which takes the next cell when it shrinks an axis. */
static sp_value build_old_resize(operation *o)
{
    sp_value scales = operation_static(o, operation_required(o, 1, "scales", SP_FLOAT32), "scales");
    sp_node node = {.kind = SP_NODE_RESIZE, .precision = o->precision};
    node.resize.interpolation = read_interpolation(o);
    node.resize.coordinates = SP_ASYMMETRIC;
    tensor t = operation_tensor(o, scales);
    bool shrinks = false, grows = false;
    for (int64_t i = 0; t.data && t.dtype == SP_FLOAT32 && i < t.count && i < SP_MAX_AXES; i++) {
        shrinks |= tensor_at(&t, i).f < 1;
        grows |= tensor_at(&t, i).f > 1;
    }
    bool may_shrink_and_grow = t.data ? shrinks && grows : o->opset == 10;
    if (node.resize.interpolation == SP_NEAREST && may_shrink_and_grow)
        return operation_decline(o, "it before opset 11, unless its scales all grow or all shrink");
    node.resize.nearest = shrinks ? SP_CEIL : SP_FLOOR;
    return BUILD(o->b, node, o->inputs[0], scales);
}

/* The words are in the order of the library's enums. */
static sp_resize read_resize(operation *o)
{
    static const char *const coordinates[] = {
        "half_pixel",    "pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn",
        "align_corners", "asymmetric",         "tf_crop_and_resize",   NULL};
    static const char *const nearest[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                          "ceil", NULL};
    static const char *const aspects[] = {"stretch", "not_larger", "not_smaller", NULL};
    sp_resize r = {.interpolation = read_interpolation(o)};
    r.coordinates =
        (sp_coordinates)operation_word(o, "coordinate_transformation_mode", coordinates);
    r.nearest = (sp_nearest_rule)operation_word(o, "nearest_mode", nearest);
    r.aspect = (sp_aspect_rule)operation_word(o, "keep_aspect_ratio_policy", aspects);
    r.antialiases = operation_flag(o, "antialias", false);
    r.excludes_outside = operation_flag(o, "exclude_outside", false);
    r.cubic = operation_number(o, "cubic_coeff_a", -0.75);
    r.outside = operation_number(o, "extrapolation_value", 0);
    return r;
}

/* A JSON step may give one number for all the spatial axes, or one for each. */
static sp_value spread_over_space(operation *o, sp_value list, sp_axis_list *axes)
{
    tensor t = operation_tensor(o, list);
    int64_t count = o->spatial_axes.count;
    if (!list || !operation_is_step(o) || axes->count > 0 || (t.rank > 0 && t.count != count))
        return list;
    *axes = o->spatial_axes;
    return BUILD(o->b, (sp_node){.kind = SP_NODE_EXPAND}, list, builder_integers(o->b, &count, 1));
}

static sp_value build_resize(operation *o)
{
    if (o->opset < 11)
        return build_old_resize(o);
    sp_node node = {.kind = SP_NODE_RESIZE, .precision = o->precision, .resize = read_resize(o)};
    node.axes = operation_axes(o, -1, "axes");
    bool has_region = node.resize.coordinates == SP_WITHIN_REGION;
    sp_value region = has_region ? operation_parameter(o, 1, "roi", SP_FLOAT32) : SP_NO_VALUE;
    sp_value scales = operation_parameter(o, 2, "scales", SP_FLOAT32);
    sp_value sizes = operation_parameter(o, 3, "sizes", SP_INT64);
    if (!scales == !sizes)
        return operation_fail(o, "scales", "it needs either scales or sizes");
    scales = spread_over_space(o, scales, &node.axes);
    sizes = spread_over_space(o, sizes, &node.axes);
    return BUILD(o->b, node, o->inputs[0], scales, sizes, region);
}

/* ---- Sources ---- */

static sp_value build_shape(operation *o)
{
    int64_t start = operation_integer(o, "start", 0), end = operation_integer(o, "end", INT64_MAX);
    sp_value sizes = BUILD(o->b, (sp_node){.kind = SP_NODE_SHAPE}, o->inputs[0]);
    if (start == 0 && end == INT64_MAX)
        return sizes;
    return BUILD(o->b, (sp_node){.kind = SP_NODE_SLICE}, sizes, builder_integers(o->b, &start, 1),
                 builder_integers(o->b, &end, 1));
}

static sp_value build_size(operation *o)
{
    sp_value sizes = BUILD(o->b, (sp_node){.kind = SP_NODE_SHAPE}, o->inputs[0]);
    return BUILD(o->b, ((sp_node){.kind = SP_NODE_REDUCE, .reduce.kind = SP_REDUCE_PRODUCT}),
                 sizes);
}

static sp_value build_constant(operation *o)
{
    static const struct {
        const char *name;
        sp_dtype dtype;
    } attributes[] = {{"value", OWN_DTYPE},
                      {"value_float", SP_FLOAT32},
                      {"value_floats", SP_FLOAT32},
                      {"value_int", SP_INT64},
                      {"value_ints", SP_INT64}};
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        sp_value value = operation_operand(o, -1, attributes[i].name, attributes[i].dtype);
        if (value)
            return value;
    }
    return operation_decline(o, "a constant that is sparse or holds strings");
}

static sp_value build_fill(operation *o)
{
    sp_value shape = required_list(o, 0, "shape");
    sp_value value = operation_operand(o, -1, "value", OWN_DTYPE);
    if (value)
        value = BUILD(o->b, ((sp_node){.kind = SP_NODE_RESHAPE, .reshape = {0}}), value);
    else
        value = builder_scalar(o->b, SP_FLOAT32, (sp_scalar){.f = 0});
    return BUILD(o->b, (sp_node){.kind = SP_NODE_EXPAND}, value, shape);
}

static sp_value build_range(operation *o)
{
    sp_value start = required_list(o, 0, "start"), limit = required_list(o, 1, "limit");
    return BUILD(o->b, (sp_node){.kind = SP_NODE_RANGE}, start, limit,
                 required_list(o, 2, "delta"));
}

static const operator_row rows[] = {
    {"reshape", "Reshape", build_reshape, 2},
    {"flatten", "Flatten", build_flatten, 1},
    {"squeeze", "Squeeze", build_unit_axes, 2, SP_NODE_SQUEEZE},
    {"unsqueeze", "Unsqueeze", build_unit_axes, 2, SP_NODE_UNSQUEEZE},
    {"transpose", "Transpose", build_transpose, 1},
    {"expand", "Expand", build_expand, 2},
    {"depth_to_space", "DepthToSpace", build_blocks, 1, SP_DEPTH_TO_SPACE, .keeps_all_axes = true},
    {"space_to_depth", "SpaceToDepth", build_blocks, 1, SP_SPACE_TO_DEPTH, .keeps_all_axes = true},
    {"concat", "Concat", build_concat, MANY},
    {"tile", "Tile", build_tile, 2},
    {"split", "Split", build_split, 2, .more_outputs = MANY},
    {"slice", "Slice", build_slice, 5},
    {"gather", "Gather", build_gather, 2},
    {"pad", "Pad", build_pad, 4},
    {"resize", "Resize", build_resize, 4},
    {"resize", "Upsample", build_old_resize, 2, .only_in_files = true},
    {"shape", "Shape", build_shape, 1},
    {"size", "Size", build_size, 1, .only_in_files = true},
    {"constant", "Constant", build_constant, 0, .only_in_files = true},
    {"expand", "ConstantOfShape", build_fill, 1, .only_in_files = true},
    {"range", "Range", build_range, 3, .only_in_files = true},
};

const operator_table movement_operators = {rows, COUNT_OF(rows)};
