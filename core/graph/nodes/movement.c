#include "core/graph/nodes/movement.h"

#include "core/base/arith.h"
#include "core/graph/nodes/elementwise.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

#include <inttypes.h>

/* A strided copy into the task's output. */
typedef struct box {
    sp_meter *meter;
    const sp_tensor *output;
    int64_t size; /* of an element */
    int rank;
    sp_span spans[SP_MAX_AXES]; /* `to` holds the output's steps */
} box;

/* Spans all of `input`, axis for axis. */
static box open_box(const sp_task *task, const sp_run *run, const sp_tensor *input)
{
    const sp_tensor *output = &run->tensors[task->output];
    box b = {run->meter, output, (int64_t)sp_dtype_size(output->type->dtype),
             output->type->shape.rank};
    int64_t to[SP_MAX_AXES] = {0}, from[SP_MAX_AXES] = {0};
    sp_tensor_steps(output, to);
    sp_tensor_steps(input, from);
    for (int i = 0; i < b.rank; i++)
        b.spans[i] = (sp_span){input->type->shape.sizes[i], to[i], from[i]};
    return b;
}

/* `to` counts elements of the output. */
static void copy_box(const box *b, int64_t to, const void *from)
{
    sp_copy_box(b->meter, sp_kernels_for(b->output->type->dtype, SP_ISA_DEFAULT), b->size,
                b->output->data + to * b->size, from, b->spans, b->rank);
}

/* ---- Pad ---- */

bool sp_infer_pad(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    sp_tensor_type result = types[node->inputs[0]];
    sp_fill fill = node->def.pad.fill;
    if (fill == SP_FILL_IGNORED || (unsigned)fill > SP_FILL_WRAP)
        return sp_fail(error, SP_VALUE_ERROR, "fill", "padding needs a fill other than ignored");
    for (int i = 0; i < SP_MAX_AXES; i++) {
        int64_t before = node->def.pad.before[i], after = node->def.pad.after[i];
        if (before == 0 && after == 0)
            continue;
        if (i >= result.shape.rank || sp_min(before, after) <= -SP_SIZE_LIMIT ||
            sp_max(before, after) >= SP_SIZE_LIMIT)
            return sp_fail(error, SP_VALUE_ERROR, "padding",
                           "padding must be below 2^56 in magnitude, on an axis of shape %s",
                           sp_describe_shape(&types[node->inputs[0]].shape).text);
        int64_t size = result.shape.sizes[i], cropped = -sp_min(before, 0) - sp_min(after, 0);
        if (size == SP_ANY_SIZE)
            continue;
        if (cropped > size)
            return sp_fail(error, SP_VALUE_ERROR, "padding",
                           "negative padding crops %" PRId64
                           " cells of axis %d, but shape %s has only %" PRId64,
                           cropped, i, sp_describe_shape(&types[node->inputs[0]].shape).text, size);
        if (cropped == size && sp_max(before, after) > 0 && fill != SP_FILL_CONSTANT)
            return sp_fail(error, SP_VALUE_ERROR, "fill", "an empty axis has no cells to repeat");
        result.shape.sizes[i] += before + after;
    }
    types[node->output] = result;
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
    for (int64_t position = first; position < end && !filled.meter->stopped;
         position += span->count) {
        int64_t source = sp_locate(position, size, after, def->pad.fill);
        int64_t gap = sp_locate(sp_min(position + 1, end - 1), size, after, def->pad.fill) - source;
        span->count = 1;
        while (position + span->count < end && sp_spend(filled.meter, 8) &&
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
    sp_node padding = task->node->def; /* without the crops */
    const sp_node *def = &padding;
    const sp_tensor *input = &run->tensors[def->inputs[0]];
    box filled = open_box(task, run, input);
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
    sp_apply_precision(task, run);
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

bool sp_infer_concat(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    const sp_tensor_type *first = &types[node->inputs[0]];
    sp_tensor_type result = *first;
    int axis = node->def.concat.axis;
    if (axis < 0 || axis >= result.shape.rank)
        return sp_fail(error, SP_VALUE_ERROR, "axis", "shape %s has no axis %d",
                       sp_describe_shape(&result.shape).text, axis);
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

bool sp_run_concat(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    int64_t to = 0;
    for (int i = 0; i < def->input_count; i++) {
        const sp_tensor *input = &run->tensors[def->inputs[i]];
        box part = open_box(task, run, input);
        copy_box(&part, to, input->data);
        to += part.spans[def->concat.axis].count * part.spans[def->concat.axis].to;
    }
    sp_apply_precision(task, run);
    return true;
}

/* ---- Transpose ---- */

bool sp_infer_transpose(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    const sp_tensor_type *input = &types[node->inputs[0]];
    sp_tensor_type result = *input;
    bool taken[SP_MAX_AXES] = {0};
    for (int i = 0; i < input->shape.rank; i++) {
        int axis = node->def.transpose.order[i];
        if (axis < 0 || axis >= input->shape.rank || taken[axis])
            return sp_fail(error, SP_VALUE_ERROR, "order",
                           "the order must name each axis of shape %s once",
                           sp_describe_shape(&input->shape).text);
        taken[axis] = true;
        result.shape.sizes[i] = input->shape.sizes[axis];
    }
    types[node->output] = result;
    return true;
}

bool sp_run_transpose(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    const sp_tensor *input = &run->tensors[def->inputs[0]];
    const box plain = open_box(task, run, input);
    box permuted = plain;
    for (int i = 0; i < plain.rank; i++) {
        permuted.spans[i].count = plain.spans[def->transpose.order[i]].count;
        permuted.spans[i].from = plain.spans[def->transpose.order[i]].from;
    }
    copy_box(&permuted, 0, input->data);
    sp_apply_precision(task, run);
    return true;
}

/* ---- Reshape ---- */

bool sp_infer_reshape(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    const sp_tensor_type *input = &types[node->inputs[0]];
    sp_shape shape = node->def.reshape;
    int64_t count = sp_shape_count(&input->shape), fixed = 1, *open = NULL;
    bool valid = shape.rank >= 0 && shape.rank <= SP_MAX_AXES;
    for (int i = 0; valid && i < shape.rank; i++) {
        if (shape.sizes[i] == SP_ANY_SIZE && !open)
            open = &shape.sizes[i];
        else if (shape.sizes[i] >= 0)
            fixed = sp_times(fixed, shape.sizes[i]);
        else
            valid = false;
    }
    if (valid && count != SP_ANY_SIZE && open && fixed > 0)
        *open = count / fixed;
    if (!valid || (count != SP_ANY_SIZE && sp_shape_count(&shape) != count))
        return sp_fail(error, SP_VALUE_ERROR, "shape", "shape %s cannot become %s",
                       sp_describe_shape(&input->shape).text,
                       sp_describe_shape(&node->def.reshape).text);
    types[node->output] = (sp_tensor_type){input->dtype, shape};
    return true;
}

bool sp_run_reshape(const sp_task *task, const sp_run *run)
{
    const sp_tensor *output = &run->tensors[task->output];
    sp_dtype dtype = output->type->dtype;
    sp_copy_run(run->meter, sp_kernels_for(dtype, SP_ISA_DEFAULT), (int64_t)sp_dtype_size(dtype),
                output->data, run->tensors[task->node->inputs[0]].data,
                sp_shape_count(&output->type->shape));
    sp_apply_precision(task, run);
    return true;
}
