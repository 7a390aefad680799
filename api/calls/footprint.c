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

/* Writes `digit` and spaces over the word, if `rest` begins with it. */
static void replace_word(char *at, text rest, const char *word, char digit)
{
    if (!text_starts(rest, word))
        return;
    memset(at, ' ', strlen(word));
    *at = digit;
}

/* The lists of other tensors hold only numbers, so a mask's true and false become 1 and 0. */
static bool read_mask(api_job *job, const field *f, tensor *mask)
{
    size_t size = f->value.size;
    if (f->binary || !text_starts(f->value, "["))
        return json_tensor_read(job, f, mask);
    char *copy;
    if (!job_charge_work(job, (double)size * WORK_PER_SCANNED_BYTE))
        return false;
    if (!ALLOCATE(job, copy, size + 1) || !job_copy(job, copy, f->value))
        return false;
    for (size_t i = 0; i < size; i++) {
        text rest = {copy + i, size - i};
        if (i > 0 && strchr("[, \t\r\n", copy[i - 1])) {
            replace_word(copy + i, rest, "true", '1');
            replace_word(copy + i, rest, "false", '0');
        }
        if (!job_tick(job, 1))
            return false;
    }
    field numbers = {.name = f->name, .value = {copy, size}, .origin = copy};
    return json_tensor_read(job, &numbers, mask);
}

bool footprint_read(call *c)
{
    const field *f = c->args[ROLE_FOOTPRINT];
    tensor *mask = &c->footprint;
    if (!f)
        return true;
    bool read = field_is_string(f) ? filter_read_named_footprint(c->job, f, c->info, mask)
                                   : read_mask(c->job, f, mask);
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
