#include "api/calls/footprint.h"

#include "api/calls/filters.h"
#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"

static bool fill_with_zeros(api_job *job, tensor *t)
{
    static const sp_scalar zero = {0};
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    return tensor_gather(job, t->dtype, data, &zero, 1, &t->count, (int64_t[]){0});
}

bool footprint_read(call *c)
{
    const field *f = c->args[ROLE_FOOTPRINT];
    tensor *mask = &c->footprint;
    if (!f)
        return true;
    bool read = field_is_string(f) ? filter_read_named_footprint(c->job, f, c->info, mask)
                                   : json_tensor_read(c->job, f, mask);
    if (!read)
        return false;
    if (mask->rank != c->op.rank || mask->count == 0)
        return FAIL(c->job, SP_VALUE_ERROR, mask->name,
                    "%s must have the window's %d spatial ax%s, none empty, got shape %s",
                    mask->name, c->op.rank, c->op.rank == 1 ? "is" : "es",
                    tensor_shape_text(c->job, mask));
    if (c->filter.name)
        return true;
    tensor zeros = {.name = call_argument_name(c, ROLE_FILTER),
                    .rank = mask->rank,
                    .count = mask->count,
                    .fill = fill_with_zeros};
    memcpy(zeros.shape, mask->shape, sizeof zeros.shape);
    c->is_flat = true;
    return call_supply_filter(c, &zeros);
}

bool footprint_check(const call *c)
{
    const tensor *mask = &c->footprint;
    for (int i = 0; i < c->op.rank && mask->name; i++)
        if (mask->shape[i] != c->op.axes[i].kernel)
            return FAIL(c->job, SP_VALUE_ERROR, mask->name,
                        "%s has shape %s, but must have the spatial sizes of %s, of shape %s",
                        mask->name, tensor_shape_text(c->job, mask), c->filter.name,
                        tensor_shape_text(c->job, &c->filter));
    return true;
}

bool footprint_load(call *c)
{
    if (!c->footprint.name)
        return true;
    if (!tensor_load(c->job, &c->footprint, SP_UINT8))
        return false;
    c->op.mask = c->footprint.data;
    return true;
}
