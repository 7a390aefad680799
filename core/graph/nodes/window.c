#include "core/graph/nodes/window.h"

#include "core/base/arith.h"
#include "core/engine/run.h"
#include "core/graph/nodes/formulas.h"
#include "core/graph/nodes/parameters.h"
#include "core/ops/kinds.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

bool sp_reads_indices(const sp_node *def)
{
    if (def->kind != SP_NODE_WINDOW || (unsigned)def->window.kind >= SP_KIND_COUNT)
        return false;
    return sp_kind_info_of(def->window.kind)->reads_indices;
}

sp_value sp_filter_of(const sp_node_entry *node)
{
    if (node->def.kind != SP_NODE_WINDOW || sp_reads_indices(&node->def))
        return SP_NO_VALUE;
    return sp_input_of(node, SP_WINDOW_FILTER);
}

static sp_value mask_of(const sp_node_entry *node)
{
    bool takes_mask = sp_kind_info_of(node->def.window.kind)->takes_footprint;
    return takes_mask ? sp_input_of(node, SP_WINDOW_MASK) : SP_NO_VALUE;
}

static sp_value bias_of(const sp_node_entry *node)
{
    return mask_of(node) ? SP_NO_VALUE : sp_input_of(node, SP_WINDOW_BIAS);
}

/* A matrix product sees its left side as one row of cells. */
static sp_shape input_shape(const sp_node_entry *node, const sp_tensor_type *types)
{
    sp_shape shape = types[node->inputs[SP_WINDOW_INPUT]].shape;
    if (!node->is_matmul)
        return shape;
    int64_t depth = shape.sizes[--shape.rank], rows = sp_shape_count(&shape);
    return (sp_shape){3, {rows != 0, rows != 0 ? rows : 1, depth}};
}

static sp_shape filter_shape(const sp_node_entry *node, const sp_tensor_type *types)
{
    sp_shape shape = types[sp_filter_of(node)].shape;
    if (!node->is_matmul)
        return shape;
    if (node->def.window.filter_layout == SP_TAPS_LAST)
        return (sp_shape){3, {shape.sizes[0], shape.sizes[1], 1}};
    return (sp_shape){3, {1, shape.sizes[0], shape.sizes[1]}};
}

/* A filter has up to two channel axes. One spans all groups, and the other a single group. */
typedef struct filter_channels {
    int64_t all_groups, one_group;
} filter_channels;

/* Sets the op's kernel. */
static bool read_filter(const sp_shape *filter, sp_op *op, filter_channels *channels_out,
                        sp_error *error)
{
    int channel_axes = op->filter_layout == SP_TAPS_ONLY           ? 0
                       : sp_kind_info_of(op->kind)->is_convolution ? 2
                                                                   : 1;
    if (filter->rank != op->rank + channel_axes || sp_shape_count(filter) < 1)
        return sp_fail(error, SP_VALUE_ERROR, "filter",
                       "the filter needs %d axes, each of a known size above 0, got shape %s",
                       op->rank + channel_axes, sp_describe_shape(filter).text);
    bool taps_last = op->filter_layout == SP_TAPS_LAST;
    for (int i = 0; i < op->rank; i++)
        op->axes[i].kernel = filter->sizes[i + (taps_last ? channel_axes : 0)];
    *channels_out = (filter_channels){
        .all_groups = filter->sizes[taps_last ? 0 : filter->rank - 1],
        .one_group = channel_axes == 2 ? filter->sizes[taps_last ? 1 : op->rank] : 1};
    return true;
}

/* Sets the op's groups and out_channels, and its channels if they are not known. */
static bool match_channels(const sp_shape *filter, filter_channels sizes, sp_op *op,
                           sp_error *error)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    bool forward = kind->is_convolution && !kind->is_transposed;
    if (op->groups == 0)
        op->groups = forward ? sp_max(op->channels / sizes.one_group, 1) : 1;
    int64_t whole = sp_times(sizes.one_group, sp_max(op->groups, 1));
    int64_t needed = forward ? whole : sizes.all_groups;
    op->out_channels = forward ? sizes.all_groups : whole;
    if (op->channels == SP_ANY_SIZE)
        op->channels = needed;
    if (op->channels != needed)
        return sp_fail(error, SP_VALUE_ERROR, "filter",
                       "a filter of shape %s needs %" PRId64 " input channels, got %" PRId64,
                       sp_describe_shape(filter).text, needed, op->channels);
    return true;
}

/* Without a filter, the mask gives the kernel. */
static bool read_mask(const sp_tensor_type *mask, bool has_filter, sp_op *op, sp_error *error)
{
    if (mask->dtype != SP_UINT8)
        return sp_fail(error, SP_TYPE_ERROR, "footprint", "the mask must be uint8, got %s",
                       sp_dtype_name(mask->dtype));
    if (mask->shape.rank != op->rank || sp_shape_count(&mask->shape) < 1)
        return sp_fail(error, SP_VALUE_ERROR, "footprint",
                       "the mask needs %d axes, each of a known size above 0, got shape %s",
                       op->rank, sp_describe_shape(&mask->shape).text);
    for (int i = 0; i < op->rank; i++) {
        if (has_filter && mask->shape.sizes[i] != op->axes[i].kernel)
            return sp_fail(error, SP_VALUE_ERROR, "footprint",
                           "the mask has %" PRId64 " taps on %s, but the filter has %" PRId64,
                           mask->shape.sizes[i], sp_axis_name(op, i), op->axes[i].kernel);
        op->axes[i].kernel = mask->shape.sizes[i];
    }
    if (!has_filter)
        op->filter_layout = SP_TAPS_ONLY;
    return true;
}

static bool check_indices(const sp_node_entry *node, const sp_tensor_type *types, sp_error *error)
{
    sp_value indices = sp_input_of(node, SP_WINDOW_INDICES);
    if (!indices || types[indices].dtype != SP_INT64)
        return sp_fail(error, SP_TYPE_ERROR, "indices", "unpooling needs int64 indices");
    const sp_shape *given = &types[indices].shape, *x = &types[node->inputs[SP_WINDOW_INPUT]].shape;
    bool agree = given->rank == x->rank;
    for (int i = 0; agree && i < x->rank; i++)
        agree =
            given->sizes[i] == x->sizes[i] || sp_min(given->sizes[i], x->sizes[i]) == SP_ANY_SIZE;
    if (!agree)
        return sp_fail(error, SP_VALUE_ERROR, "indices",
                       "the indices need the input's shape %s, got %s", sp_describe_shape(x).text,
                       sp_describe_shape(given).text);
    return true;
}

/* The weights of a quantized op have types of their own, which sp_resolve() checks. */
static bool read_weight_types(const sp_node_entry *node, const sp_tensor_type *types, sp_op *op,
                              sp_error *error)
{
    const sp_value weights[] = {sp_filter_of(node), bias_of(node)};
    sp_operand *const operands[] = {&op->filter, &op->bias};
    for (int i = 0; i < 2; i++) {
        if (weights[i] && op->quantization.rounding)
            *operands[i] = (sp_operand){.has_dtype = true, .dtype = types[weights[i]].dtype};
        else if (weights[i] && types[weights[i]].dtype != op->dtype)
            return sp_fail(error, SP_TYPE_ERROR, "filter",
                           "the filter and the bias must be %s, as the input is",
                           sp_dtype_name(op->dtype));
    }
    return true;
}

static bool read_weights(const sp_node_entry *node, const sp_tensor_type *types, sp_op *op,
                         sp_error *error)
{
    sp_value filter = sp_filter_of(node), bias = bias_of(node), mask = mask_of(node);
    if (op->mask)
        return sp_fail(error, SP_VALUE_ERROR, "footprint", "in a graph, the mask is an input");
    if ((filter || mask) != sp_kind_info_of(op->kind)->has_filter)
        return sp_fail(error, SP_VALUE_ERROR, "filter", "this op %s filter",
                       filter ? "takes no" : "needs a");
    if (bias && !sp_kind_info_of(op->kind)->is_convolution)
        return sp_fail(error, SP_VALUE_ERROR, "bias", "only a convolution takes a bias");
    if (!read_weight_types(node, types, op, error))
        return false;
    const sp_shape shape = filter_shape(node, types);
    filter_channels sizes = {1, 1};
    if (filter && !read_filter(&shape, op, &sizes, error))
        return false;
    if (mask && !read_mask(&types[mask], filter != SP_NO_VALUE, op, error))
        return false;
    if (filter && op->filter_layout != SP_TAPS_ONLY)
        return match_channels(&shape, sizes, op, error);
    if (op->channels == SP_ANY_SIZE)
        op->channels = bias ? sp_max(sp_shape_count(&types[bias].shape), 1) : 1;
    op->groups = op->out_channels = op->channels;
    return true;
}

static int64_t cells_cropped_by(int64_t padding)
{
    return -sp_max(sp_min(padding, 0), -SP_SIZE_LIMIT);
}

/* Networks tend to halve an image's sides as they double its channels. */
static int64_t typical_size(const sp_op *op, const sp_axis *axis)
{
    int64_t side = sp_min(sp_max(4096 / sp_max(op->channels, 1), 8), 256);
    int64_t usual = op->rank == 1 ? 4096 : op->rank == 2 ? side : 16;
    if (!sp_kind_info_of(op->kind)->is_transposed) {
        int64_t window = sp_times(sp_max(axis->kernel - 1, 0), sp_max(axis->dilation, 0)) + 1;
        return sp_max(usual,
                      window + cells_cropped_by(axis->before) + cells_cropped_by(axis->after));
    }
    return sp_max(usual,
                  sp_min(axis->before, SP_SIZE_LIMIT) + sp_min(axis->after, SP_SIZE_LIMIT) + 1);
}

static bool describes_operands(const sp_op *op)
{
    const sp_operand operands[] = {op->input, op->filter, op->bias, op->output};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
        if ((operands[i].has_dtype && !op->quantization.rounding) || operands[i].has_layout)
            return true;
    return false;
}

/* Sizes that are not known yet are left to follow from the input's. */
static bool read_output_sizes(const sp_node_entry *node, const sp_inference *facts, sp_op *op,
                              sp_error *error)
{
    if (!sp_input_of(node, SP_WINDOW_SIZES))
        return true;
    if (!sp_kind_info_of(op->kind)->is_transposed)
        return sp_fail(error, SP_VALUE_ERROR, "output_shape", "only a transposed op takes sizes");
    sp_parameter sizes;
    if (!sp_read_integers(node, facts, SP_WINDOW_SIZES, "output_shape", &sizes, error))
        return false;
    bool has_all_axes = sizes.count == op->rank + 2;
    if (!has_all_axes && !sp_expect_count(&sizes, op->rank, "output_shape", error))
        return false;
    const sp_scalar *spatial = sizes.items + (has_all_axes ? sp_first_spatial_axis(op->layout) : 0);
    const int64_t *inputs = sp_input_type(node, facts, SP_WINDOW_INPUT)->shape.sizes;
    for (int i = 0; sizes.is_known && i < op->rank; i++) {
        if (spatial[i].i < 1)
            return sp_fail(error, SP_VALUE_ERROR, "output_shape",
                           "the output's %s must be above 0, got %" PRId64, sp_axis_name(op, i),
                           spatial[i].i);
        if (inputs[sp_first_spatial_axis(op->layout) + i] != SP_ANY_SIZE)
            op->axes[i].output = spatial[i].i;
    }
    return true;
}

bool sp_window_op(const sp_node_entry *node, const sp_inference *facts, sp_op *op_out,
                  sp_error *error)
{
    const sp_tensor_type *types = facts->types;
    const sp_tensor_type *x =
        &(sp_tensor_type){types[node->inputs[SP_WINDOW_INPUT]].dtype, input_shape(node, types)};
    sp_op *op = op_out;
    *op = node->def.window;
    if (x->shape.rank < 3 || x->shape.rank > SP_MAX_RANK + 2)
        return sp_fail(error, SP_VALUE_ERROR, "input",
                       "the input needs a batch, channels and 1 to 3 spatial axes, got shape %s",
                       sp_describe_shape(&x->shape).text);
    if ((unsigned)op->kind >= SP_KIND_COUNT)
        return sp_fail(error, SP_VALUE_ERROR, "kind", "%u is no kind of op", op->kind);
    if (describes_operands(op))
        return sp_fail(error, SP_VALUE_ERROR, NULL,
                       "in a graph, cast and transpose nodes change types and layouts");
    if (node->def.precision != SP_PRECISION_NATIVE)
        op->precision = node->def.precision;
    op->dtype = x->dtype;
    op->rank = x->shape.rank - 2;
    op->batch = x->shape.sizes[0] == SP_ANY_SIZE ? 1 : x->shape.sizes[0];
    op->channels = x->shape.sizes[sp_channel_axis(op->layout, x->shape.rank)];
    if (!read_weights(node, types, op, error))
        return false;
    if (sp_reads_indices(&node->def) && !check_indices(node, types, error))
        return false;
    for (int i = 0; i < op->rank; i++) {
        sp_axis *axis = &op->axes[i];
        if (sp_kind_info_of(op->kind)->is_adaptive && axis->kernel == 0)
            axis->kernel = 1;
        axis->stride = axis->stride ? axis->stride : 1;
        axis->dilation = axis->dilation ? axis->dilation : 1;
        axis->input = x->shape.sizes[sp_first_spatial_axis(op->layout) + i];
        if (axis->input == SP_ANY_SIZE)
            axis->input = typical_size(op, axis);
        if (axis->kernel == SP_ANY_SIZE)
            axis->kernel = axis->input;
    }
    return read_output_sizes(node, facts, op, error);
}

sp_op sp_stored_window_op(const sp_task *task, const sp_inference *facts)
{
    sp_op op;
    bool valid = sp_window_op(task->node, facts, &op, NULL);
    assert(valid);
    (void)valid;
    op.input.has_layout = task->reads_last;
    op.output.has_layout = task->writes_last;
    op.input.layout = op.output.layout = SP_CHANNELS_LAST;
    return op;
}

sp_plan *sp_plan_window(const sp_graph *graph, const sp_node_entry *node, sp_op op,
                        const sp_plan_options *options, sp_error *error)
{
    op.mask = graph->values[mask_of(node)].data;
    return sp_plan_create(&op, graph->values[sp_filter_of(node)].data,
                          graph->values[bias_of(node)].data, options, error);
}

bool sp_same_window(const sp_op *a, const sp_op *b)
{
    if (a->quantization.rounding || b->quantization.rounding)
        return false;
    for (int i = 0; i < SP_MAX_RANK; i++) {
        sp_axis axis = a->axes[i];
        axis.input = b->axes[i].input;
        if (memcmp(&axis, &b->axes[i], sizeof axis) != 0)
            return false;
    }
    bool same_weights = a->kind == b->kind && a->filter_layout == b->filter_layout &&
                        a->groups == b->groups && a->footprint == b->footprint;
    bool same_borders = a->pad_mode == b->pad_mode && a->ceil_mode == b->ceil_mode &&
                        a->fill == b->fill && a->fill_value.u == b->fill_value.u;
    return same_weights && same_borders && a->layout == b->layout && a->precision == b->precision;
}

/* Whether the output's size along the axis is the same for every input. */
static bool has_fixed_output(const sp_node_entry *node, const sp_op *op, int index)
{
    if (sp_kind_info_of(op->kind)->is_transposed || sp_kind_info_of(op->kind)->is_adaptive)
        return op->axes[index].output > 0;
    return !sp_kind_info_of(op->kind)->has_filter &&
           node->def.window.axes[index].kernel == SP_ANY_SIZE && op->pad_mode == SP_PAD_VALID;
}

bool sp_infer_window(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
    sp_op op;
    sp_geometry geometry;
    if (!sp_window_op(node, facts, &op, error))
        return false;
    if (!sp_resolve(&op, &geometry, error))
        return false;
    sp_value bias = bias_of(node);
    if (bias && !sp_shapes_equal(&types[bias].shape, &(sp_shape){1, {geometry.out_channels}}))
        return sp_fail(error, SP_VALUE_ERROR, "bias",
                       "the bias needs a value for each of %" PRId64
                       " output channels, got shape %s",
                       geometry.out_channels, sp_describe_shape(&types[bias].shape).text);

    sp_shape shape = types[node->inputs[SP_WINDOW_INPUT]].shape;
    int64_t *channels = &shape.sizes[sp_channel_axis(op.layout, shape.rank)];
    int64_t *sizes = &shape.sizes[sp_first_spatial_axis(op.layout)];
    if (*channels != SP_ANY_SIZE ||
        (sp_kind_info_of(op.kind)->has_filter && op.filter_layout != SP_TAPS_ONLY))
        *channels = geometry.out_channels;
    sp_value given = sp_input_of(node, SP_WINDOW_SIZES);
    for (int i = 0; i < op.rank; i++) {
        if (given && !facts->contents[given].is_known)
            sizes[i] = SP_ANY_SIZE;
        else if (sizes[i] != SP_ANY_SIZE || has_fixed_output(node, &op, i))
            sizes[i] = geometry.axes[i].output;
    }
    types[node->output] = (sp_tensor_type){sp_operand_dtype(&op, &op.output), shape};
    if (node->output_count > 1)
        types[node->output + 1] = (sp_tensor_type){SP_INT64, shape};
    return true;
}

bool sp_run_window(const sp_task *task, const sp_run *run)
{
    const sp_node_entry *node = task->node;
    sp_run_options options = *run->options;
    sp_epilogue epilogue = task->epilogue;
    epilogue.other = run->other;
    options.epilogue = epilogue.other || epilogue.clips ? &epilogue : NULL;
    void *indices =
        sp_reads_indices(&node->def) ? run->inputs[SP_WINDOW_INDICES].data : run->outputs[1].data;
    const sp_activation activation = {sp_activate, task->activation};
    return sp_plan_run_with(task->plan, run->inputs[SP_WINDOW_INPUT].data, run->outputs->data,
                            indices, &options, task->activation ? &activation : NULL, run->error);
}
