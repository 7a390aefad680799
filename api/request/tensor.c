/* Checks a tensor's shape, and fills it with values in the type and order that an op needs. */
#include "api/request/tensor.h"

#include "api/base/numbers.h"
#include "api/request/arguments.h"

#include <assert.h>

enum { WORK_PER_CONVERSION = 256, MOST_GATHERED_AT_ONCE = 1 << 19 };

const char *tensor_layout_name(int rank, axes_form axes)
{
    assert(rank >= 1 && rank <= SP_MAX_RANK);
    /* Each name begins with N, which is skipped for a tensor without a batch axis. */
    static const char *const names[][SP_MAX_RANK] = {
        {"NW", "NHW", "NDHW"}, {"NWC", "NHWC", "NDHWC"}, {"NCW", "NCHW", "NCDHW"}};
    int row = !axes.has_channels ? 0 : axes.order == SP_CHANNELS_LAST ? 1 : 2;
    return names[row][rank - 1] + !axes.has_batch;
}

bool tensor_check_shape(api_job *job, tensor *t)
{
    assert(t->rank <= TENSOR_MAX_RANK);
    int64_t nonzero = 1; /* so that an empty axis cannot hide an overflow */
    bool empty = false;
    for (int i = 0; i < t->rank; i++) {
        if (t->shape[i] < 0)
            return FAIL(job, SP_VALUE_ERROR, t->name, "%s has a negative size in its shape %s",
                        t->name, tensor_shape_text(job, t));
        empty |= t->shape[i] == 0;
        if (t->shape[i] > 0 &&
            (__builtin_mul_overflow(nonzero, t->shape[i], &nonzero) || nonzero >= (int64_t)1 << 56))
            return FAIL(job, SP_TOO_LARGE, t->name, "%s of shape %s has 2^56 elements or more",
                        t->name, tensor_shape_text(job, t));
    }
    t->count = empty ? 0 : nonzero;
    return true;
}

bool tensor_read_shape(api_job *job, tensor *t, const field *shape)
{
    integers list;
    if (!read_integers(job, shape, &list))
        return false;
    if (!list.is_list)
        return refuse_type(job, shape, "a list of integers");
    if (list.count > TENSOR_MAX_RANK)
        return FAIL(job, SP_VALUE_ERROR, t->name, "%s has %d axes, and at most %d are read",
                    t->name, list.count, TENSOR_MAX_RANK);
    t->rank = list.count;
    memcpy(t->shape, list.values, (size_t)t->rank * sizeof *t->shape);
    return tensor_check_shape(job, t);
}

bool tensor_parse_dtype(api_job *job, const field *f, sp_dtype *dtype_out)
{
    const char *names[SP_DTYPE_COUNT + 1] = {0};
    for (int i = 0; i < SP_DTYPE_COUNT; i++)
        names[i] = sp_dtype_name((sp_dtype)i);
    int chosen = 0;
    if (read_word(job, f, names, &chosen)) {
        *dtype_out = (sp_dtype)chosen;
        return true;
    }
    if (job->error.code == SP_VALUE_ERROR)
        job->error.code = SP_TYPE_ERROR;
    return false;
}

void *tensor_allocate(api_job *job, tensor *t)
{
    if (!job_check_tensor_size(job, t->name, t->name, t->count, t->dtype))
        return NULL;
    if (!job_charge_work(job, (double)tensor_bytes(t).size * WORK_PER_BYTE_MOVED))
        return NULL;
    void *data = arena_alloc_resident(job->arena, tensor_bytes(t).size);
    t->data = data;
    return data;
}

bool tensor_gather(api_job *job, sp_dtype dtype, void *to, const void *first, int axes,
                   const int64_t *shape, const int64_t *steps)
{
    int64_t inner = 1, size = (int64_t)sp_dtype_size(dtype), part[SP_MAX_AXES] = {0};
    for (int i = 1; i < axes; i++)
        inner *= shape[i];
    if (inner == 0)
        return true;
    if (axes == 0) {
        memcpy(to, first, (size_t)size);
        return true;
    }

    bool one_by_one = inner > MOST_GATHERED_AT_ONCE || axes > SP_MAX_AXES;
    int64_t most = one_by_one ? 1 : MOST_GATHERED_AT_ONCE / inner;
    for (int64_t done = 0; done < shape[0]; done += most) {
        void *part_to = (char *)to + done * inner * size;
        const void *part_first = (const char *)first + done * steps[0] * size;
        if (one_by_one) {
            tensor_gather(job, dtype, part_to, part_first, axes - 1, shape + 1, steps + 1);
        } else {
            memcpy(part, shape, (size_t)axes * sizeof *part);
            part[0] = shape[0] - done < most ? shape[0] - done : most;
            sp_gather(dtype, part_to, part_first, axes, part, steps);
        }
        if (!job_tick(job, one_by_one ? 1 : part[0] * inner))
            return false;
    }
    return true;
}

static bool swap_bytes(api_job *job, char *to, text from, int64_t size)
{
    /* A size is a power of two, so flipping the low bits of an offset mirrors its element. */
    for (slice s = {0}; job_next_slice(job, &s, (int64_t)from.size);)
        for (int64_t i = s.first; i < s.end; i++)
            to[i] = from.data[i ^ (size - 1)];
    return !job->stopped;
}

/* Gives the tensor the source's values, aligned and in this machine's byte order. */
static bool take_bytes(api_job *job, tensor *t)
{
    text from = t->source.value;
    size_t size = sp_dtype_size(t->dtype);
    if (!t->big_endian && (uintptr_t)from.data % size == 0) {
        t->data = from.data;
        return job_check_tensor_size(job, t->name, t->name, t->count, t->dtype);
    }
    char *to = tensor_allocate(job, t);
    if (!to)
        return false;
    return t->big_endian ? swap_bytes(job, to, from, (int64_t)size) : job_copy(job, to, from);
}

static bool fill_from_bytes(api_job *job, tensor *t)
{
    bool rearranges = t->big_endian || t->column_major;
    if (rearranges && !job_charge_work(job, (double)t->count * WORK_PER_CONVERSION))
        return false;
    if (!take_bytes(job, t))
        return false;
    if (!t->column_major)
        return true;
    const void *columns = t->data;
    int64_t steps[TENSOR_MAX_RANK] = {1};
    for (int i = 1; i < t->rank; i++)
        steps[i] = steps[i - 1] * t->shape[i - 1];
    void *rows = tensor_allocate(job, t);
    bool gathered = rows && tensor_gather(job, t->dtype, rows, columns, t->rank, t->shape, steps);
    if (columns != t->source.value.data)
        arena_free(job->arena, (void *)columns);
    return gathered;
}

bool tensor_refuse_type(api_job *job, const tensor *t)
{
    return FAIL(job, SP_TYPE_ERROR, t->name,
                "%s holds %s, but must hold floats of 16 to 64 bits or integers of 8 to 64 bits; "
                "convert it before you save it",
                t->name, text_excerpt(job->arena, text_of(t->unknown_type)));
}

bool tensor_check_bytes(api_job *job, const tensor *t, size_t size)
{
    if (size == tensor_bytes(t).size)
        return true;
    return FAIL(job, API_BAD_REQUEST, t->name, "%s is %s of shape %s, so %zu bytes, but has %zu",
                t->name, sp_dtype_name(t->dtype), tensor_shape_text(job, t), tensor_bytes(t).size,
                size);
}

bool tensor_set_bytes(api_job *job, tensor *t, text bytes)
{
    if (!tensor_check_bytes(job, t, bytes.size))
        return false;
    t->typed = true;
    t->source.value = bytes;
    t->fill = fill_from_bytes;
    return true;
}

void tensor_locate(const tensor *t, int64_t flat_index, int64_t index[TENSOR_MAX_RANK])
{
    for (int i = t->rank - 1; i >= 0; i--) {
        int64_t size = t->shape[i] > 0 ? t->shape[i] : 1;
        index[i] = flat_index % size;
        flat_index /= size;
    }
}

const char *tensor_index_text(api_job *job, const tensor *t, int64_t flat_index)
{
    int64_t index[TENSOR_MAX_RANK] = {0};
    tensor_locate(t, flat_index, index);
    return text_sizes(job->arena, index, t->rank);
}

static bool convert(api_job *job, tensor *t, sp_dtype dtype)
{
    tensor from = *t;
    t->dtype = dtype;
    void *to = tensor_allocate(job, t);
    if (to && from.dtype == SP_UINT8 && dtype == SP_FLOAT32) {
        for (slice s = {0}; job_next_slice(job, &s, t->count);)
            sp_from_bytes((float *)to + s.first, (const uint8_t *)from.data + s.first,
                          s.end - s.first);
        return !job->stopped;
    }
    if (!to)
        return false;
    if (!job_charge_work(job, (double)t->count * WORK_PER_CONVERSION))
        return false;
    for (int64_t i = 0; i < t->count; i++) {
        sp_scalar value = sp_load(from.dtype, from.data, i);
        if (!number_convert(&value, from.dtype, dtype))
            return FAIL(job, SP_VALUE_ERROR, t->name, "%s%s is %s, which %s cannot hold", t->name,
                        tensor_index_text(job, t, i), number_text(job->arena, from.dtype, value),
                        sp_dtype_name(dtype));
        sp_store(dtype, to, i, value);
        if (!job_tick(job, 1))
            return false;
    }
    return true;
}

bool tensor_load(api_job *job, tensor *t, sp_dtype dtype)
{
    if (!t->typed && !t->data)
        t->dtype = dtype;
    if (!t->data && !t->fill)
        return FAIL(job, SP_VALUE_ERROR, t->name,
                    "%s has a shape but no values; add data or fill, or ask /padding", t->name);
    if (!t->data && !t->fill(job, t))
        return false;
    if (t->dtype == dtype)
        return true;
    return convert(job, t, dtype);
}
