#include "tensor.h"

#include "arguments.h"
#include "codecs/numbers.h"

enum { WORK_PER_CONVERSION = 256 };

bool tensor_count(exchange *x, tensor *t)
{
    int64_t nonzero = 1; /* so that an empty axis cannot hide an overflow */
    bool empty = false;
    for (int i = 0; i < t->rank; i++) {
        if (t->shape[i] < 0)
            return fail(x, SP_VALUE_ERROR, t->name, "%s has a negative size in its shape %s",
                        t->name, tensor_shape_text(x, t));
        empty |= t->shape[i] == 0;
        if (t->shape[i] > 0 &&
            (__builtin_mul_overflow(nonzero, t->shape[i], &nonzero) || nonzero >= (int64_t)1 << 56))
            return fail(x, SP_TOO_LARGE, t->name, "%s of shape %s has 2^56 elements or more",
                        t->name, tensor_shape_text(x, t));
    }
    t->count = empty ? 0 : nonzero;
    return true;
}

bool tensor_read_shape(exchange *x, tensor *t, const field *shape)
{
    integers list;
    if (!read_integers(x, shape, &list))
        return false;
    if (!list.is_list)
        return refuse_type(x, shape, "a list of integers");
    if (list.count > TENSOR_MAX_RANK)
        return fail(x, SP_VALUE_ERROR, t->name, "%s has %d axes, and at most %d are read", t->name,
                    list.count, TENSOR_MAX_RANK);
    t->rank = list.count;
    memcpy(t->shape, list.values, (size_t)t->rank * sizeof *t->shape);
    return tensor_count(x, t);
}

bool tensor_parse_dtype(exchange *x, const field *f, sp_dtype *dtype_out)
{
    const char *names[SP_DTYPE_COUNT + 1] = {0};
    for (int i = 0; i < SP_DTYPE_COUNT; i++)
        names[i] = sp_dtype_name((sp_dtype)i);
    int chosen = 0;
    if (read_word(x, f, names, &chosen)) {
        *dtype_out = (sp_dtype)chosen;
        return true;
    }
    if (x->error.code == SP_VALUE_ERROR)
        x->error.code = SP_TYPE_ERROR;
    return false;
}

void *tensor_allocate(exchange *x, tensor *t)
{
    if (!exchange_admit(x, t->name, t->name, t->count, t->dtype) ||
        !exchange_afford(x, (double)tensor_bytes(t).size * WORK_PER_BYTE_MOVED))
        return NULL;
    void *data = arena_alloc(x->arena, tensor_bytes(t).size);
    t->data = data;
    return data;
}

static inline void copy_element(char *to, const char *from, size_t size, bool swapped)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[swapped ? size - 1 - i : i];
}

/* Copies one axis and those after it. `steps` are the source's, in bytes. Returns the end. */
static char *reorder(const tensor *t, int axis, const int64_t *steps, char *to, const char *from)
{
    size_t size = sp_dtype_size(t->dtype);
    for (int64_t i = 0; i < t->shape[axis]; i++, from += steps[axis]) {
        if (axis < t->rank - 1) {
            to = reorder(t, axis + 1, steps, to, from);
            continue;
        }
        if (size == 4 && !t->swapped) /* the usual case becomes one move */
            memcpy(to, from, 4);
        else
            copy_element(to, from, size, t->swapped);
        to += size;
    }
    return to;
}

static bool fill_from_bytes(exchange *x, tensor *t)
{
    const char *from = t->source.value.data;
    size_t size = sp_dtype_size(t->dtype);
    bool in_order = !t->swapped && !t->column_major;
    if (in_order && (uintptr_t)from % size == 0) {
        t->data = from;
        return exchange_admit(x, t->name, t->name, t->count, t->dtype);
    }
    char *to = tensor_allocate(x, t);
    if (!to || !exchange_afford(x, in_order ? 0 : (double)t->count * WORK_PER_CONVERSION))
        return false;
    if (in_order || t->count == 0) {
        memcpy(to, from, t->source.value.size);
    } else if (t->rank == 0) {
        copy_element(to, from, size, t->swapped);
    } else {
        int64_t steps[TENSOR_MAX_RANK] = {0};
        for (int i = 0; i < t->rank; i++) {
            int axis = t->column_major ? i : t->rank - 1 - i;
            steps[axis] = (int64_t)size;
            size *= (size_t)t->shape[axis];
        }
        reorder(t, 0, steps, to, from);
    }
    return true;
}

bool tensor_set_bytes(exchange *x, tensor *t, text bytes)
{
    if (bytes.size != tensor_bytes(t).size)
        return fail(x, API_BAD_REQUEST, t->name, "%s is %s of shape %s, so %zu bytes, but has %zu",
                    t->name, sp_dtype_name(t->dtype), tensor_shape_text(x, t), tensor_bytes(t).size,
                    bytes.size);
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

const char *tensor_index_text(exchange *x, const tensor *t, int64_t flat_index)
{
    int64_t index[TENSOR_MAX_RANK] = {0};
    tensor_locate(t, flat_index, index);
    return text_sizes(x->arena, index, t->rank);
}

static bool convert(exchange *x, tensor *t, sp_dtype dtype)
{
    tensor from = *t;
    t->dtype = dtype;
    void *to = tensor_allocate(x, t);
    if (to && from.dtype == SP_UINT8 && dtype == SP_FLOAT32) {
        sp_from_bytes(to, from.data, t->count);
        return true;
    }
    if (!to || !exchange_afford(x, (double)t->count * WORK_PER_CONVERSION))
        return false;
    for (int64_t i = 0; i < t->count; i++) {
        sp_scalar value = sp_load(from.dtype, from.data, i);
        if (!number_convert(&value, from.dtype, dtype))
            return fail(x, SP_VALUE_ERROR, t->name, "%s%s is %s, which %s cannot hold", t->name,
                        tensor_index_text(x, t, i), number_text(x->arena, from.dtype, value),
                        sp_dtype_name(dtype));
        sp_store(dtype, to, i, value);
    }
    return true;
}

bool tensor_load(exchange *x, tensor *t, sp_dtype dtype)
{
    if (!t->typed && !t->data)
        t->dtype = dtype;
    if (!t->data && !t->fill)
        return fail(x, SP_VALUE_ERROR, t->name,
                    "%s has a shape but no values; add data or fill, or ask /padding", t->name);
    if (!t->data && !t->fill(x, t))
        return false;
    return t->dtype == dtype || convert(x, t, dtype);
}
