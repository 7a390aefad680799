#include "core/graph/nodes/indexing.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { STEPS_PER_SCALAR = 8 };

/* ---- Shape ---- */

bool sp_infer_shape(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    (void)error;
    int rank = sp_input_type(node, facts, 0)->shape.rank;
    facts->types[node->output] = (sp_tensor_type){SP_INT64, {1, {rank}}};
    return true;
}

bool sp_run_shape(const sp_task *task, const sp_run *run)
{
    const sp_shape *shape = &sp_input_type(task->node, run->facts, 0)->shape;
    memcpy(run->outputs->data, shape->sizes, (size_t)shape->rank * sizeof *shape->sizes);
    return true;
}

/* ---- Range ---- */

enum { START, LIMIT, STEP };

static sp_scalar range_input(const sp_node_entry *node, const sp_inference *facts, int input)
{
    sp_value value = node->inputs[input];
    return sp_load(facts->types[value].dtype, facts->contents[value].data, 0);
}

/* Negative if the step is 0, or a float is NaN. */
static int64_t count_range(const sp_node_entry *node, const sp_inference *facts, bool is_float)
{
    sp_scalar start = range_input(node, facts, START), limit = range_input(node, facts, LIMIT);
    sp_scalar step = range_input(node, facts, STEP);
    if (is_float) {
        double count = ceil((limit.f - start.f) / step.f);
        if (step.f == 0 || isnan(count))
            return -1;
        return (int64_t)fmin(fmax(count, 0), (double)SP_SIZE_LIMIT);
    }
    if (step.i == 0)
        return -1;
    __int128 distance = (__int128)limit.i - start.i;
    __int128 count = (distance + step.i - (step.i > 0 ? 1 : -1)) / step.i;
    return count < 0 ? 0 : count < SP_SIZE_LIMIT ? (int64_t)count : SP_SIZE_LIMIT;
}

bool sp_infer_range(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    sp_dtype dtype = sp_input_type(node, facts, START)->dtype;
    bool is_known = true;
    for (int i = START; i <= STEP; i++) {
        const sp_tensor_type *type = sp_input_type(node, facts, i);
        int64_t count = sp_shape_count(&type->shape);
        if (type->dtype != dtype || (count != 1 && count != SP_ANY_SIZE))
            return sp_fail(error, SP_TYPE_ERROR, NULL,
                           "the start, the limit and the step must be single numbers of one type");
        is_known &= facts->contents[node->inputs[i]].is_known;
    }
    int64_t count = is_known ? count_range(node, facts, sp_dtype_kind(dtype) == 'f') : SP_ANY_SIZE;
    if (is_known && count < 0)
        return sp_fail(error, SP_VALUE_ERROR, "step",
                       "a range needs numbers, and a step other than 0");
    facts->types[node->output] = (sp_tensor_type){dtype, {1, {count}}};
    return true;
}

bool sp_run_range(const sp_task *task, const sp_run *run)
{
    const sp_tensor_type *type = run->outputs->type;
    sp_scalar start = range_input(task->node, run->facts, START);
    sp_scalar step = range_input(task->node, run->facts, STEP);
    bool is_float = sp_dtype_kind(type->dtype) == 'f';
    for (int64_t i = 0; i < type->shape.sizes[0] && sp_spend(run->meter, STEPS_PER_SCALAR); i++)
        sp_store(type->dtype, run->outputs->data, i,
                 is_float ? (sp_scalar){.f = start.f + (double)i * step.f}
                          : (sp_scalar){.u = start.u + (uint64_t)i * step.u});
    return true;
}

/* ---- Gather ---- */

bool sp_infer_gather(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *x = sp_input_type(node, facts, 0),
                         *indices = sp_input_type(node, facts, 1);
    int axis;
    if (!sp_read_axis(node->def.gather.axis, &x->shape, &axis, error))
        return false;
    if (indices->dtype != SP_INT32 && indices->dtype != SP_INT64)
        return sp_fail(error, SP_TYPE_ERROR, "indices",
                       "the indices must be int32 or int64, got %s", sp_dtype_name(indices->dtype));
    if (x->shape.rank - 1 + indices->shape.rank > SP_MAX_AXES)
        return sp_fail(error, SP_VALUE_ERROR, "indices", "the output would have more than %d axes",
                       SP_MAX_AXES);
    sp_shape shape = {0};
    for (int i = 0; i < x->shape.rank; i++) {
        for (int k = 0; i == axis && k < indices->shape.rank; k++)
            shape.sizes[shape.rank++] = indices->shape.sizes[k];
        if (i != axis)
            shape.sizes[shape.rank++] = x->shape.sizes[i];
    }
    facts->types[node->output] = (sp_tensor_type){x->dtype, shape};
    return true;
}

bool sp_run_gather(const sp_task *task, const sp_run *run)
{
    const sp_tensor *x = &run->inputs[0], *indices = &run->inputs[1];
    sp_shape before = x->type->shape;
    sp_read_axis(task->node->def.gather.axis, &x->type->shape, &before.rank, NULL);
    int64_t length = x->type->shape.sizes[before.rank], inner = 1;
    for (int i = before.rank + 1; i < x->type->shape.rank; i++)
        inner *= x->type->shape.sizes[i];
    int64_t count = sp_shape_count(&indices->type->shape);
    int64_t size = (int64_t)sp_dtype_size(x->type->dtype);
    const sp_kernels *kernels = sp_kernels_for(x->type->dtype, SP_ISA_DEFAULT);
    const sp_span spans[] = {{sp_shape_count(&before), count * inner, length * inner},
                             {inner, 1, 1}};
    for (int64_t i = 0; i < count && !run->meter->stopped; i++) {
        int64_t index = sp_load(indices->type->dtype, indices->data, i).i;
        if (index < -length || index >= length)
            return sp_fail(run->error, SP_VALUE_ERROR, "indices",
                           "index %" PRId64 " is outside an axis of size %" PRId64, index, length);
        sp_copy_box(run->meter, kernels, size, run->outputs->data + i * inner * size,
                    x->data + sp_mod(index, length) * inner * size, spans, 2);
    }
    return true;
}
