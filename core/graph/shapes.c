#include "core/base/arith.h"
#include "core/graph/node.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

void sp_tensor_order(const sp_tensor *tensor, int order[SP_MAX_AXES])
{
    int rank = tensor->type->shape.rank;
    for (int i = 0; i < rank; i++)
        order[i] = !tensor->channels_last || i == 0 ? i : i == rank - 1 ? 1 : i + 1;
}

void sp_tensor_steps(const sp_tensor *tensor, int64_t steps[SP_MAX_AXES])
{
    const sp_shape *shape = &tensor->type->shape;
    int order[SP_MAX_AXES] = {0};
    sp_tensor_order(tensor, order);
    int64_t step = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        steps[order[i]] = step;
        step *= shape->sizes[order[i]];
    }
}
