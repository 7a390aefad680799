#include "core/graph/nodes/movement.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/sharing.h"
#include "core/kernels/math.h"

#include <inttypes.h>

/* A strided copy into the task's output. */
typedef struct box {
    const sp_run *run;
    const sp_tensor *output;
    int64_t size; /* of an element */
    int rank;
    sp_span spans[SP_MAX_AXES]; /* `to` holds the output's steps */
} box;

/* Spans all of `input`, axis for axis. */
static box open_box(const sp_run *run, const sp_tensor *input)
{
    const sp_tensor *output = run->outputs;
    box b = {run, output, (int64_t)sp_dtype_size(output->type->dtype), output->type->shape.rank};
    for (int i = 0; i < b.rank; i++)
        b.spans[i] = (sp_span){input->type->shape.sizes[i], output->steps[i], input->steps[i]};
    return b;
}

/* `to` counts elements of the output. */
static void copy_box(const box *b, int64_t to, const void *from)
{
    sp_share_copy(b->run, b->output->type->dtype, b->output->data + to * b->size, from, b->spans,
                  b->rank);
}

bool sp_run_copy(const sp_task *task, const sp_run *run)
{
    (void)task;
    box whole = open_box(run, run->inputs);
    copy_box(&whole, 0, run->inputs[0].data);
    return true;
}

/* ---- Pad ---- */

static bool read_amounts(const sp_node_entry *node, const sp_inference *facts, sp_node *pad,
                         bool *is_known_out, sp_error *error)
{
    sp_parameter amounts;
    sp_axis_list axes;
    if (!sp_read_axes(&pad->axes, &sp_input_type(node, facts, 0)->shape, &axes, error))
        return false;
    if (!sp_read_integers(node, facts, SP_PAD_AMOUNTS, "padding", &amounts, error))
        return false;
    if (!sp_expect_count(&amounts, 2 * axes.count, "padding", error))
        return false;
    bool has_pairs = sp_input_type(node, facts, SP_PAD_AMOUNTS)->shape.rank == 2;
    for (int i = 0; amounts.is_given && i < axes.count; i++) {
        pad->pad.before[axes.items[i]] = amounts.items[has_pairs ? 2 * i : i].i;
        pad->pad.after[axes.items[i]] = amounts.items[has_pairs ? 2 * i + 1 : axes.count + i].i;
    }
    *is_known_out = amounts.is_known;
    return true;
}

bool sp_resolve_pad(const sp_node_entry *node, const sp_inference *facts, sp_node *pad_out)
{
    bool is_known = false;
    *pad_out = node->def;
    read_amounts(node, facts, pad_out, &is_known, NULL);
    sp_value fill = sp_input_of(node, SP_PAD_FILL_VALUE);
    if (!is_known || (fill && !facts->contents[fill].is_known))
        return false;
    if (fill)
        pad_out->pad.fill_value = sp_load(facts->types[fill].dtype, facts->contents[fill].data, 0);
    pad_out->input_count = 1;
    return true;
}

bool sp_view_cropped(const sp_node_entry *node, const sp_inference *facts, const sp_strides *input,
                     sp_strides *output_out)
{
    sp_node pad;
    sp_resolve_pad(node, facts, &pad);
    *output_out = *input;
    for (int i = 0; i < facts->types[node->output].shape.rank; i++) {
        if (pad.pad.before[i] > 0 || pad.pad.after[i] > 0)
            return false;
        output_out->first -= pad.pad.before[i] * input->steps[i];
    }
    return true;
}

static bool check_fill(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_fill fill = node->def.pad.fill;
    if (fill == SP_FILL_IGNORED || (unsigned)fill > SP_FILL_WRAP)
        return sp_fail(error, SP_VALUE_ERROR, "fill", "padding needs a fill other than ignored");
    const sp_tensor_type *value = sp_input_type(node, facts, SP_PAD_FILL_VALUE);
    sp_dtype dtype = sp_input_type(node, facts, 0)->dtype;
    if (sp_input_of(node, SP_PAD_FILL_VALUE) &&
        (value->dtype != dtype || sp_shape_count(&value->shape) != 1))
        return sp_fail(error, SP_TYPE_ERROR, "fill", "the fill value must be one %s",
                       sp_dtype_name(dtype));
    return true;
}

bool sp_infer_pad(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *input = sp_input_type(node, facts, 0);
    sp_tensor_type result = *input;
    sp_node pad = node->def;
    sp_fill fill = pad.pad.fill;
    bool is_known = false;
    if (!check_fill(node, facts, error))
        return false;
    if (!read_amounts(node, facts, &pad, &is_known, error))
        return false;
    unsigned unknown_axes = is_known ? 0 : sp_working_axes(&pad, &input->shape);
    for (int i = 0; i < result.shape.rank; i++)
        if (unknown_axes >> i & 1)
            result.shape.sizes[i] = SP_ANY_SIZE;
    for (int i = 0; i < SP_MAX_AXES; i++) {
        int64_t before = pad.pad.before[i], after = pad.pad.after[i];
        if (before == 0 && after == 0)
            continue;
        if (i >= result.shape.rank || sp_min(before, after) <= -SP_SIZE_LIMIT ||
            sp_max(before, after) >= SP_SIZE_LIMIT)
            return sp_fail(error, SP_VALUE_ERROR, "padding",
                           "padding must be below 2^56 in magnitude, on an axis of shape %s",
                           sp_describe_shape(&input->shape).text);
        int64_t size = result.shape.sizes[i], cropped = -sp_min(before, 0) - sp_min(after, 0);
        if (size == SP_ANY_SIZE)
            continue;
        if (cropped > size)
            return sp_fail(error, SP_VALUE_ERROR, "padding",
                           "negative padding crops %" PRId64
                           " cells of axis %d, but shape %s has only %" PRId64,
                           cropped, i, sp_describe_shape(&input->shape).text, size);
        if (cropped == size && sp_max(before, after) > 0 && fill != SP_FILL_CONSTANT)
            return sp_fail(error, SP_VALUE_ERROR, "fill", "an empty axis has no cells to repeat");
        result.shape.sizes[i] += before + after;
    }
    facts->types[node->output] = result;
    return true;
}

/* Fills the positions first..end of one axis, which count from the input's first cell. `filled`
 * spans what the output holds so far, from its element `origin` on. */
static void fill_side(const sp_node *def, box filled, int64_t origin, int axis, int64_t first,
                      int64_t end)
{
    sp_span *span = &filled.spans[axis];
    int64_t size = span->count, after = def->pad.after[axis];
    if (def->pad.fill == SP_FILL_CONSTANT) {
        sp_scalar element;
        sp_store(filled.output->type->dtype, &element, 0, def->pad.fill_value);
        for (int i = 0; i < filled.rank; i++)
            filled.spans[i].from = 0;
        span->count = end - first;
        copy_box(&filled, origin + first * span->to, &element);
        return;
    }
    /* Each copy takes a run of positions whose sources lie evenly. */
    for (int64_t position = first; position < end && !filled.run->meter->stopped;
         position += span->count) {
        int64_t source = sp_locate(position, size, after, def->pad.fill);
        int64_t gap = sp_locate(sp_min(position + 1, end - 1), size, after, def->pad.fill) - source;
        span->count = 1;
        while (position + span->count < end && sp_spend(filled.run->meter, 8) &&
               sp_locate(position + span->count, size, after, def->pad.fill) ==
                   source + span->count * gap)
            span->count++;
        span->from = gap * span->to;
        copy_box(&filled, origin + position * span->to,
                 filled.output->data + (origin + source * span->to) * filled.size);
    }
}

/* Copies what is not cropped into the middle, and then grows it along one axis after another. */
bool sp_run_pad(const sp_task *task, const sp_run *run)
{
    sp_node padding; /* without the crops, once they are applied */
    sp_resolve_pad(task->node, run->facts, &padding);
    const sp_node *def = &padding;
    const sp_tensor *input = &run->inputs[0];
    box filled = open_box(run, input);
    int64_t origin = 0, first = 0;
    bool keeps_input = true;
    for (int i = 0; i < filled.rank; i++) {
        int64_t before = def->pad.before[i], after = def->pad.after[i];
        filled.spans[i].count += sp_min(before, 0) + sp_min(after, 0);
        keeps_input &= filled.spans[i].count > 0;
        first -= sp_min(before, 0) * filled.spans[i].from;
        padding.pad.before[i] = sp_max(before, 0);
        padding.pad.after[i] = sp_max(after, 0);
        origin += def->pad.before[i] * filled.spans[i].to;
    }
    if (keeps_input)
        copy_box(&filled, origin, input->data + first * filled.size);
    for (int i = 0; i < filled.rank; i++)
        filled.spans[i].from = filled.spans[i].to;
    for (int i = filled.rank - 1; i >= 0; i--) {
        int64_t before = def->pad.before[i], size = filled.spans[i].count;
        fill_side(def, filled, origin, i, -before, 0);
        fill_side(def, filled, origin, i, size, size + def->pad.after[i]);
        filled.spans[i].count += before + def->pad.after[i];
        origin -= before * filled.spans[i].to;
    }
    return true;
}

/* ---- Concat ---- */

/* Joins `next` to `result` along the axis. False if they differ on any other. */
static bool join_shapes(sp_shape *result, const sp_shape *next, int axis)
{
    for (int i = 0; i < result->rank && next->rank == result->rank; i++) {
        int64_t *size = &result->sizes[i], more = next->sizes[i];
        bool both_known = *size != SP_ANY_SIZE && more != SP_ANY_SIZE;
        if (i == axis)
            *size = both_known ? sp_min(*size + more, SP_SIZE_LIMIT) : SP_ANY_SIZE;
        else if (both_known && *size != more)
            return false;
        else
            *size = sp_max(*size, more);
    }
    return next->rank == result->rank;
}

bool sp_infer_concat(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_tensor_type *types = facts->types;
    const sp_tensor_type *first = &types[node->inputs[0]];
    sp_tensor_type result = *first;
    int axis;
    if (!sp_read_axis(node->def.concat.axis, &result.shape, &axis, error))
        return false;
    for (int i = 1; i < node->def.input_count; i++) {
        const sp_tensor_type *next = &types[node->inputs[i]];
        if (next->dtype != result.dtype)
            return sp_fail(error, SP_TYPE_ERROR, NULL, "input %d is %s, but the first is %s", i,
                           sp_dtype_name(next->dtype), sp_dtype_name(result.dtype));
        if (!join_shapes(&result.shape, &next->shape, axis))
            return sp_fail(error, SP_VALUE_ERROR, NULL,
                           "input %d has shape %s and the first %s, but only axis %d may differ", i,
                           sp_describe_shape(&next->shape).text,
                           sp_describe_shape(&first->shape).text, axis);
    }
    types[node->output] = result;
    return true;
}

/* A quantized concat has a table for each input. */
bool sp_prepare_concat(sp_task *task, const sp_preparation *preparation)
{
    const sp_node *def = &task->node->def;
    if (!def->quantized.rule)
        return true;
    sp_byte_table *tables =
        sp_allocate_state(task, preparation, def->input_count * (int64_t)sizeof *tables);
    sp_dtype dtype = preparation->facts->types[task->node->output].dtype;
    for (int i = 0; tables && i < def->input_count && sp_spend(preparation->meter, 4096); i++)
        if (sp_is_rescaled(def, i))
            sp_fill_table(def, i, dtype, dtype, &tables[i]);
    return tables != NULL;
}

/* Rescales what `part` has just written, in place. */
static void rescale_part(const box *part, int axis, int64_t to, const sp_byte_table *table)
{
    const sp_shape *shape = &part->output->type->shape;
    int64_t length = part->spans[axis].count * part->spans[axis].to;
    int64_t period = shape->sizes[axis] * part->spans[axis].to, total = sp_shape_count(shape);
    sp_meter *meter = part->run->meter;
    for (; length > 0 && to < total && !meter->stopped; to += period) {
        uint8_t *bytes = (uint8_t *)part->output->data + to;
        for (int64_t done = 0, batch; (batch = sp_next_batch(meter, length - done)); done += batch)
            sp_math_kernels()->look_up(bytes + done, bytes + done, batch, table);
    }
}

bool sp_run_concat(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    const sp_byte_table *tables = task->state;
    int axis;
    sp_read_axis(def->concat.axis, &run->outputs->type->shape, &axis, NULL);
    int64_t to = 0;
    for (int i = 0; i < def->input_count; i++) {
        box part = open_box(run, &run->inputs[i]);
        copy_box(&part, to, run->inputs[i].data);
        if (tables && sp_is_rescaled(def, i))
            rescale_part(&part, axis, to, &tables[i]);
        to += part.spans[axis].count * part.spans[axis].to;
    }
    return true;
}

/* ---- Blocks ---- */

/* One side of the node has large images. The other has small ones, and a deeper axis. */
typedef struct block_axes {
    bool grows;      /* the output has the large images */
    int deep, first; /* the channels or the batch, and the first spatial axis */
} block_axes;

static block_axes block_axes_of(const sp_node *def, int rank)
{
    sp_blocks_kind kind = def->blocks.kind;
    bool is_first = def->blocks.layout == SP_CHANNELS_FIRST;
    int channels = is_first ? 1 : rank - 1;
    return (block_axes){.grows = kind == SP_DEPTH_TO_SPACE || kind == SP_BATCH_TO_SPACE,
                        .deep =
                            kind == SP_DEPTH_TO_SPACE || kind == SP_SPACE_TO_DEPTH ? channels : 0,
                        .first = is_first ? 2 : 1};
}

bool sp_infer_blocks(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *input = sp_input_type(node, facts, 0);
    sp_tensor_type result = *input;
    if ((unsigned)node->def.blocks.kind > SP_SPACE_TO_BATCH)
        return sp_fail(error, SP_VALUE_ERROR, "kind", "%u is no way to move blocks",
                       node->def.blocks.kind);
    if (input->shape.rank != 3 && input->shape.rank != 4)
        return sp_fail(error, SP_VALUE_ERROR, "input",
                       "the input needs a batch, channels and 1 or 2 spatial axes, got shape %s",
                       sp_describe_shape(&input->shape).text);
    block_axes axes = block_axes_of(&node->def, input->shape.rank);
    for (int i = 0; i < input->shape.rank - 2; i++) {
        int64_t block = node->def.blocks.sizes[i];
        int64_t *growing = &result.shape.sizes[axes.grows ? axes.first + i : axes.deep];
        int64_t *shrinking = &result.shape.sizes[axes.grows ? axes.deep : axes.first + i];
        if (block < 1 || (*shrinking != SP_ANY_SIZE && *shrinking % block != 0))
            return sp_fail(error, SP_VALUE_ERROR, "block",
                           "shape %s does not divide into blocks of %" PRId64,
                           sp_describe_shape(&input->shape).text, block);
        if (*growing != SP_ANY_SIZE)
            *growing = sp_times(*growing, block);
        if (*shrinking != SP_ANY_SIZE)
            *shrinking /= block;
    }
    facts->types[node->output] = result;
    return true;
}

bool sp_run_blocks(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    const sp_tensor *input = run->inputs, *output = run->outputs;
    int rank = input->type->shape.rank;
    block_axes axes = block_axes_of(def, rank);
    const sp_tensor *large = axes.grows ? output : input, *small = axes.grows ? input : output;
    /* The spans lead from the small images to the large. Each block size adds one. */
    sp_span spans[SP_MAX_AXES] = {0};
    for (int i = 0; i < rank; i++)
        spans[i] = (sp_span){small->type->shape.sizes[i], large->steps[i], small->steps[i]};
    spans[axes.deep].count = large->type->shape.sizes[axes.deep];
    int64_t step = small->steps[axes.deep];
    if (!def->blocks.channels_outermost)
        step *= spans[axes.deep].count;
    for (int i = rank - 3; i >= 0; i--) {
        int64_t block = def->blocks.sizes[i];
        spans[rank + i] = (sp_span){block, large->steps[axes.first + i], step};
        spans[axes.first + i].to *= block;
        step *= block;
    }
    if (def->blocks.channels_outermost)
        spans[axes.deep].from = step;
    for (int i = 0; !axes.grows && i < 2 * rank - 2; i++)
        spans[i] = (sp_span){spans[i].count, spans[i].from, spans[i].to};
    sp_share_copy(run, output->type->dtype, output->data, input->data, spans, 2 * rank - 2);
    return true;
}
