#include "api/models/onnx/tensors.h"

#include "api/base/numbers.h"
#include "api/models/operators/operation.h"

enum { ONNX_BOOL = 9 };

bool onnx_take_varint(text *rest, uint64_t *value_out)
{
    enum { LONGEST = 10, DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS };
    *value_out = 0;
    for (size_t i = 0; i < rest->size && i < LONGEST; i++) {
        uint64_t byte = (unsigned char)rest->data[i];
        *value_out |= (byte & (MORE - 1)) << (DIGIT_BITS * i);
        if (byte < MORE) {
            *rest = text_between(rest->data + i + 1, text_end(*rest));
            return true;
        }
    }
    return false;
}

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

static bool refuse_list(api_job *job, const tensor *t)
{
    return FAIL(job, API_BAD_REQUEST, NULL, "%s has shape %s, but another number of values",
                t->name, tensor_shape_text(job, t));
}

/* A narrower value, or the bits of a 16-bit float, is in the low bytes of its number. */
static bool read_packed(api_job *job, const ProtobufCBinaryData *parts, size_t count, tensor *out)
{
    size_t size = sp_dtype_size(out->dtype), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += parts[i].len;
    if ((size_t)out->count > bytes)
        return refuse_list(job, out);
    char *to = tensor_allocate(job, out);
    if (!to)
        return false;
    const char *end = text_end(tensor_bytes(out));
    for (size_t i = 0; i < count; i++) {
        for (text rest = {(const char *)parts[i].data, parts[i].len}; rest.size > 0; to += size) {
            uint64_t number;
            if (to == end || !onnx_take_varint(&rest, &number))
                return refuse_list(job, out);
            memcpy(to, &number, size);
            if (!job_tick(job, 1))
                return false;
        }
    }
    return to == end || refuse_list(job, out);
}

/* Values that are not raw are in one of five lists, according to their type. */
static bool read_typed(api_job *job, const Onnx__Tensor *t, tensor *out)
{
    switch (out->dtype) {
    case SP_FLOAT32:
        out->data = t->floats;
        return t->n_floats == (size_t)out->count || refuse_list(job, out);
    case SP_FLOAT64:
        out->data = t->doubles;
        return t->n_doubles == (size_t)out->count || refuse_list(job, out);
    case SP_INT64:
        return read_packed(job, t->int64s, t->n_int64s, out);
    case SP_UINT32:
    case SP_UINT64:
        return read_packed(job, t->uint64s, t->n_uint64s, out);
    default:
        return read_packed(job, t->int32s, t->n_int32s, out);
    }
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
