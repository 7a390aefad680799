#include "core/graph/nodes/slices.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"

#include <inttypes.h>

enum { STARTS = 1, ENDS, STEPS };

/* The cells that are taken along each axis. */
typedef struct selection {
    sp_shape shape;
    int64_t first[SP_MAX_AXES], step[SP_MAX_AXES];
} selection;

/* A backward slice may end at -1, before the first cell. */
static int64_t clamp_index(int64_t index, int64_t size, int64_t least, int64_t most)
{
    return sp_min(sp_max(index < 0 ? index + size : index, least), most);
}

static void slice_axis(selection *s, int axis, int64_t start, int64_t end, int64_t step)
{
    int64_t size = s->shape.sizes[axis], distance;
    step = sp_max(step, -INT64_MAX);
    if (step > 0) {
        start = clamp_index(start, size, 0, size);
        distance = clamp_index(end, size, 0, size) - start;
    } else {
        start = clamp_index(start, size, 0, size - 1);
        distance = start - clamp_index(end, size, -1, size - 1);
    }
    int64_t count = sp_ceil_div(sp_max(distance, 0), step > 0 ? step : -step);
    s->shape.sizes[axis] = count;
    s->first[axis] = start;
    s->step[axis] = count > 1 ? step : 1; /* an unused step must not overflow */
}

static bool select_slice(const sp_node_entry *node, const sp_inference *facts, selection *s,
                         sp_error *error)
{
    static const char *const names[] = {[STARTS] = "starts", "ends", "steps"};
    sp_parameter given[STEPS + 1];
    sp_axis_list axes;
    if (!sp_read_axes(&node->def.axes, &s->shape, &axes, error))
        return false;
    bool is_known = true;
    for (int i = STARTS; i <= STEPS; i++) {
        if (!sp_read_integers(node, facts, i, names[i], &given[i], error))
            return false;
        if (node->def.axes.count == 0 && given[STARTS].count != SP_ANY_SIZE)
            axes.count = (int)sp_min(given[STARTS].count, axes.count);
        if (!sp_expect_count(&given[i], axes.count, names[i], error))
            return false;
        is_known &= given[i].is_known;
    }
    for (int i = 0; i < axes.count; i++) {
        int axis = axes.items[i];
        int64_t step = given[STEPS].is_given ? given[STEPS].items[i].i : 1;
        if (is_known && step == 0)
            return sp_fail(error, SP_VALUE_ERROR, "steps", "a step must not be 0");
        if (is_known && s->shape.sizes[axis] != SP_ANY_SIZE)
            slice_axis(s, axis, given[STARTS].items[i].i, given[ENDS].items[i].i, step);
        else
            s->shape.sizes[axis] = SP_ANY_SIZE;
    }
    return true;
}

/* Replaces a size of -1, and checks that the sizes add up to `total`. */
static bool complete_sizes(sp_parameter *sizes, int64_t total, sp_error *error)
{
    int64_t left = total, *open = NULL;
    bool fit = true;
    for (int i = 0; i < sizes->count && fit; i++) {
        int64_t *size = &sizes->items[i].i;
        if (*size == -1 && !open)
            open = size;
        else if (*size >= 0 && *size <= left)
            left -= *size;
        else
            fit = false;
    }
    if (!fit || (left > 0 && !open))
        return sp_fail(error, SP_VALUE_ERROR, "sizes",
                       "the sizes must add up to the axis's %" PRId64, total);
    if (open)
        *open = left;
    return true;
}

static bool select_part(const sp_node_entry *node, const sp_inference *facts, selection *s,
                        sp_error *error)
{
    int axis, parts = node->def.split.parts, part = node->def.split.part;
    sp_parameter sizes;
    if (!sp_read_axis(node->def.split.axis, &s->shape, &axis, error))
        return false;
    if (part < 0 || part >= parts)
        return sp_fail(error, SP_VALUE_ERROR, "part", "there is no part %d among %d", part, parts);
    if (!sp_read_integers(node, facts, 1, "sizes", &sizes, error))
        return false;
    if (!sp_expect_count(&sizes, parts, "sizes", error))
        return false;
    int64_t *size = &s->shape.sizes[axis], total = *size;
    if (!sizes.is_known || total == SP_ANY_SIZE) {
        *size = sizes.is_given && sizes.is_known ? sp_max(sizes.items[part].i, -1) : SP_ANY_SIZE;
        return true;
    }
    if (!sizes.is_given) {
        int64_t each = sp_ceil_div(total, parts);
        s->first[axis] = sp_min(each * part, total);
        *size = sp_min(each, total - s->first[axis]);
        return true;
    }
    if (!complete_sizes(&sizes, total, error))
        return false;
    for (int i = 0; i < part; i++)
        s->first[axis] += sizes.items[i].i;
    *size = sizes.items[part].i;
    return true;
}

static bool select_cells(const sp_node_entry *node, const sp_inference *facts, selection *s,
                         sp_error *error)
{
    *s = (selection){sp_input_type(node, facts, 0)->shape, .step = {1, 1, 1, 1, 1, 1, 1}};
    return node->def.kind == SP_NODE_SLICE ? select_slice(node, facts, s, error)
                                           : select_part(node, facts, s, error);
}

bool sp_infer_slice(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    selection s;
    if (!select_cells(node, facts, &s, error))
        return false;
    facts->types[node->output] = (sp_tensor_type){sp_input_type(node, facts, 0)->dtype, s.shape};
    return true;
}

bool sp_view_sliced(const sp_node_entry *node, const sp_inference *facts, const sp_strides *input,
                    sp_strides *output_out)
{
    selection s;
    select_cells(node, facts, &s, NULL);
    *output_out = *input;
    for (int i = 0; i < s.shape.rank; i++) {
        output_out->first += s.first[i] * input->steps[i];
        output_out->steps[i] *= s.step[i];
    }
    return true;
}
