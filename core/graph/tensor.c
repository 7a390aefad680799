#include "core/graph/tensor.h"

#include "core/base/arith.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Shapes ---- */

int64_t sp_shape_count(const sp_shape *shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->sizes[i] == SP_ANY_SIZE)
            return SP_ANY_SIZE;
        count = sp_times(count, shape->sizes[i]);
    }
    return count;
}

bool sp_shapes_equal(const sp_shape *a, const sp_shape *b)
{
    return a->rank == b->rank &&
           memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
}

int64_t sp_type_bytes(const sp_tensor_type *type)
{
    return sp_shape_count(&type->shape) * (int64_t)sp_dtype_size(type->dtype);
}

sp_shape_text sp_describe_shape(const sp_shape *shape)
{
    sp_shape_text described = {"["};
    size_t length = 1;
    for (int i = 0; i < shape->rank && i < SP_MAX_AXES; i++)
        length += (size_t)snprintf(described.text + length, sizeof described.text - length,
                                   "%s%" PRId64, i ? ", " : "", shape->sizes[i]);
    described.text[length] = ']';
    return described;
}

sp_shape sp_unknown_sizes(int rank)
{
    sp_shape shape = {rank};
    for (int i = 0; i < rank; i++)
        shape.sizes[i] = SP_ANY_SIZE;
    return shape;
}

bool sp_broadcast(const sp_shape *a, const sp_shape *b, sp_shape *result_out, sp_error *error)
{
    sp_shape result = a->rank >= b->rank ? *a : *b;
    const sp_shape *shorter = a->rank >= b->rank ? b : a;
    for (int i = 0; i < shorter->rank; i++) {
        int64_t *size = &result.sizes[result.rank - shorter->rank + i], other = shorter->sizes[i];
        if (*size == 1 || (*size == SP_ANY_SIZE && other != 1))
            *size = other;
        else if (other != 1 && other != SP_ANY_SIZE && other != *size)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "shape %s does not broadcast with %s",
                           sp_describe_shape(b).text, sp_describe_shape(a).text);
    }
    *result_out = result;
    return true;
}

/* ---- Storage ---- */

sp_order sp_row_major(void)
{
    return (sp_order){{0, 1, 2, 3, 4, 5, 6}};
}

sp_order sp_channels_last(int rank)
{
    return sp_with_innermost(sp_row_major(), rank, 1U << 1);
}

sp_order sp_order_of(const sp_shape *shape, const int64_t *steps)
{
    sp_order order = sp_row_major();
    /* An axis of one element that shares its step with a longer one lies within that. */
    int64_t keys[SP_MAX_AXES];
    for (int i = 0; i < shape->rank; i++) {
        if (steps[i] == 0 && shape->sizes[i] > 1)
            return sp_row_major();
        keys[i] = 2 * llabs(steps[i]) + (shape->sizes[i] > 1);
        int at = i;
        for (; at > 0 && keys[order.axes[at - 1]] < keys[i]; at--)
            order.axes[at] = order.axes[at - 1];
        order.axes[at] = i;
    }
    return order;
}

sp_order sp_with_innermost(sp_order order, int rank, unsigned axes)
{
    sp_order moved = sp_row_major();
    int count = 0;
    for (unsigned wanted = 0; wanted <= 1; wanted++)
        for (int i = 0; i < rank; i++)
            if ((axes >> order.axes[i] & 1) == wanted)
                moved.axes[count++] = order.axes[i];
    return moved;
}

sp_strides sp_dense_strides(const sp_shape *shape, sp_order order)
{
    sp_strides strides = {0};
    int64_t step = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        strides.steps[order.axes[i]] = step;
        step *= sp_max(shape->sizes[order.axes[i]], 1);
    }
    return strides;
}

bool sp_same_steps(const sp_shape *shape, const int64_t *a, const int64_t *b)
{
    for (int i = 0; i < shape->rank; i++)
        if (shape->sizes[i] > 1 && a[i] != b[i])
            return false;
    return true;
}

bool sp_is_dense_in(const sp_shape *shape, const int64_t *steps, sp_order order)
{
    return sp_same_steps(shape, steps, sp_dense_strides(shape, order).steps);
}

bool sp_is_dense(const sp_shape *shape, const int64_t *steps)
{
    return sp_is_dense_in(shape, steps, sp_order_of(shape, steps));
}

/* Works from the last axes to the first. `left` elements of the input, `step` apart, have not yet
 * been given to an axis of the output. */
bool sp_reshape_strides(const sp_shape *from, const sp_strides *strides, const sp_shape *to,
                        sp_strides *strides_out)
{
    sp_strides result = {strides->first};
    int64_t left = 1, step = 1;
    int next = from->rank - 1;
    for (int i = to->rank - 1; i >= 0; i--) {
        for (; left % to->sizes[i] != 0; next--) {
            if (from->sizes[next] == 1)
                continue;
            if (left == 1)
                step = strides->steps[next];
            else if (strides->steps[next] != left * step)
                return false;
            left *= from->sizes[next];
        }
        result.steps[i] = step;
        left /= to->sizes[i];
        step *= to->sizes[i];
    }
    *strides_out = result;
    return true;
}

bool sp_find_runs(const sp_shape *shape, const int64_t *steps, unsigned axes, sp_runs_of *runs_out)
{
    sp_order order = sp_order_of(shape, steps);
    sp_runs_of runs = {1, 1, 1};
    for (int i = 0; i < shape->rank; i++) {
        int64_t size = shape->sizes[order.axes[i]];
        if (size == 1)
            continue;
        if (!(axes >> order.axes[i] & 1))
            *(runs.length == 1 ? &runs.outer : &runs.inner) *= size;
        else if (runs.inner == 1)
            runs.length *= size;
        else
            return false;
    }
    *runs_out = runs;
    return true;
}

sp_tensor sp_row_major_tensor(const sp_tensor_type *type, const void *data)
{
    sp_tensor tensor = {type, (char *)data};
    memcpy(tensor.steps, sp_dense_strides(&type->shape, sp_row_major()).steps, sizeof tensor.steps);
    return tensor;
}
