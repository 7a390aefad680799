/* Reads the JSON forms of a tensor, which are nested lists and an object with a shape, and writes
 * the object form. */
#include "api/formats/json_tensor.h"

#include "api/base/numbers.h"
#include "api/formats/json_list.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

static bool fill_with_constant(api_job *job, tensor *t)
{
    sp_scalar element;
    const char *at = t->source.value.data;
    if (!json_list_read_element(job, t, 0, &at, &element))
        return false;
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    return tensor_gather(job, t->dtype, data, &element, 1, &t->count, (int64_t[]){0});
}

static bool read_object(api_job *job, const field *f, tensor *t)
{
    /* "layout" is there so that an output can be sent back as it came. */
    static const char *const names[] = {"dtype", "shape", "data", "fill", "layout", NULL};
    form members = {0};
    if (!json_read_members(job, f, &members))
        return false;
    for (int i = 0; i < members.count; i++)
        members.fields[i].owner = t->name;
    const field *dtype = form_find(&members, "dtype"), *shape = form_find(&members, "shape");
    const field *data = form_find(&members, "data"), *fill = form_find(&members, "fill");
    t->typed = dtype != NULL;
    if (!form_allow(job, &members, t->name, names))
        return false;
    if (dtype && !tensor_parse_dtype(job, dtype, &t->dtype))
        return false;
    if (shape && !tensor_read_shape(job, t, shape))
        return false;
    if (!read_string(job, form_find(&members, "layout"), &t->layout))
        return false;
    if (data && fill)
        return FAIL(job, SP_VALUE_ERROR, t->name, "%s has both data and fill; keep one", t->name);
    if (data)
        return json_list_read(job, data, shape != NULL, t);
    if (!shape)
        return FAIL(job, SP_VALUE_ERROR, t->name, "%s needs a shape, or data", t->name);
    if (fill && !text_is_number(fill->value))
        return refuse_type(job, fill, "a number");
    if (fill) {
        t->source = *fill;
        t->fill = fill_with_constant;
    }
    return true;
}

bool json_tensor_read(api_job *job, const field *f, tensor *t)
{
    *t = f->binary ? *f->binary : (tensor){0};
    t->name = f->name;
    if (f->binary && t->unknown_type)
        return FAIL(job, SP_TYPE_ERROR, f->name,
                    "%s.dtype must be F16, F32, F64, or I or U of 8 to 64 bits, got \"%s\"",
                    f->binary->name, text_excerpt(job->arena, text_of(t->unknown_type)));
    if (f->binary)
        return true;
    if (text_starts(f->value, "{"))
        return read_object(job, f, t);
    if (text_starts(f->value, "["))
        return json_list_read(job, f, false, t);
    return refuse_type(job, f, "a tensor: nested lists, or an object with a shape and data");
}

bool json_tensor_write(api_job *job, writer *w, const tensor *t, bool nested)
{
    writer_puts(w, "{\"dtype\":\"");
    writer_puts(w, sp_dtype_name(t->dtype));
    writer_puts(w, "\",\"shape\":");
    const tensor shape = {
        .dtype = SP_INT64, .rank = 1, .shape = {t->rank}, .count = t->rank, .data = t->shape};
    if (!json_list_write(job, w, &shape, false))
        return false;
    if (t->layout) {
        writer_puts(w, ",\"layout\":");
        writer_puts(w, json_print(cJSON_CreateStringReference(t->layout)));
    }
    if (t->data) {
        writer_puts(w, ",\"data\":");
        if (!json_list_write(job, w, t, nested))
            return false;
    }
    writer_puts(w, "}");
    return true;
}
