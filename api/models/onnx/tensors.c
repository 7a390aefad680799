#include "api/models/onnx/tensors.h"

#include "api/base/numbers.h"
#include "api/models/operators/operation.h"

enum { ONNX_BOOL = 9 };

const char *onnx_external_entry(const Onnx__Tensor *t, const char *key)
{
    for (size_t i = 0; i < t->n_external; i++)
        if (strcmp(t->external[i]->key, key) == 0)
            return t->external[i]->value;
    return NULL;
}

/* Leaves *bytes alone if the key is absent. */
static bool read_byte_count(api_job *job, const Onnx__Tensor *t, const char *key, uint64_t *bytes)
{
    const char *at = onnx_external_entry(t, key), *end = at ? at + strlen(at) : NULL;
    sp_scalar count;
    if (!at)
        return true;
    if (number_read(&at, end, SP_UINT64, &count) != NUMBER_OK || at != end)
        return FAIL(job, API_BAD_REQUEST, NULL, "the %s of a tensor's external data is no number",
                    key);
    *bytes = count.u;
    return true;
}

static bool find_external(api_job *job, const Onnx__Tensor *t, text external, tensor *out)
{
    uint64_t offset = 0, length = tensor_bytes(out).size;
    if (!read_byte_count(job, t, "offset", &offset) || !read_byte_count(job, t, "length", &length))
        return false;
    if (!tensor_check_bytes(job, out, length))
        return false;
    if (external.data && (offset > external.size || length > external.size - offset))
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "%s lies past the end of the external data, which has %zu bytes; is that the "
                    "model's own?",
                    out->name, external.size);
    out->data = external.data ? external.data + offset : NULL;
    return true;
}

/* The list that holds values of this type when they are not raw. Its items may be wider. */
static text typed_list(const Onnx__Tensor *t, sp_dtype dtype, size_t *item_size_out)
{
    const void *items = t->int32s;
    size_t count = t->n_int32s, size = sizeof *t->int32s;
    if (dtype == SP_FLOAT32)
        items = t->floats, count = t->n_floats;
    else if (dtype == SP_FLOAT64)
        items = t->doubles, count = t->n_doubles, size = sizeof *t->doubles;
    else if (dtype == SP_INT64)
        items = t->int64s, count = t->n_int64s, size = sizeof *t->int64s;
    else if (dtype == SP_UINT32 || dtype == SP_UINT64)
        items = t->uint64s, count = t->n_uint64s, size = sizeof *t->uint64s;
    *item_size_out = size;
    return (text){items, count * size};
}

/* A narrower value, or the bits of a 16-bit float, is in the low bytes of its item. */
static bool read_typed(api_job *job, const Onnx__Tensor *t, tensor *out)
{
    size_t item_size, size = sp_dtype_size(out->dtype);
    text list = typed_list(t, out->dtype, &item_size);
    if (!tensor_check_bytes(job, out, list.size / item_size * size))
        return false;
    out->data = list.data;
    if (item_size == size)
        return true;
    void *narrow = tensor_allocate(job, out);
    const int64_t spacing = (int64_t)(item_size / size);
    return narrow && tensor_gather(job, out->dtype, narrow, list.data, 1, &out->count, &spacing);
}

bool onnx_read_tensor(api_job *job, const Onnx__Tensor *t, text external, tensor *tensor_out)
{
    static const sp_scalar no_elements;
    const char *name = text_excerpt(job->arena, text_of(t->name[0] ? t->name : "a constant"));
    tensor *out = tensor_out;
    *out = (tensor){.name = name, .dtype = SP_UINT8, .typed = true};
    if (t->type != ONNX_BOOL && !dtype_of_onnx_code(t->type, &out->dtype))
        out->unknown_type = onnx_code_name(t->type);
    if (t->n_sizes > SP_MAX_AXES)
        out->unknown_type = text_format(job->arena, "more than %d axes", SP_MAX_AXES);
    if (out->unknown_type)
        return true;
    for (; out->rank < (int)t->n_sizes; out->rank++)
        out->shape[out->rank] = t->sizes[out->rank];
    if (!tensor_check_shape(job, out))
        return false;
    out->data = out->count == 0 ? (const void *)&no_elements : t->raw.data;
    if (out->count == 0)
        return true;
    if (t->is_external)
        return find_external(job, t, external, out);
    return t->raw.len > 0 ? tensor_check_bytes(job, out, t->raw.len) : read_typed(job, t, out);
}

bool onnx_declared_type(const Onnx__Declaration *d, sp_tensor_type *type_out)
{
    const Onnx__TensorType *declared = d && d->type ? d->type->tensor : NULL;
    *type_out = (sp_tensor_type){.shape.rank = -1};
    if (!declared || !dtype_of_onnx_code(declared->element, &type_out->dtype))
        return false;
    if (!declared->shape || declared->shape->n_sizes > SP_MAX_AXES)
        return true;
    type_out->shape.rank = (int)declared->shape->n_sizes;
    for (int i = 0; i < type_out->shape.rank; i++) {
        const Onnx__Size *size = declared->shape->sizes[i];
        type_out->shape.sizes[i] = size->has_value && size->value > 0 ? size->value : SP_ANY_SIZE;
    }
    return true;
}
