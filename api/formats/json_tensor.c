/* Reads the JSON forms of a tensor, which are nested lists and an object of members, and writes the
 * object form. A query or a form spells out the same members beside a field. */
#include "api/formats/json_tensor.h"

#include "api/base/numbers.h"
#include "api/formats/base64.h"
#include "api/formats/contents.h"
#include "api/formats/json_list.h"
#include "api/formats/random.h"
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

static bool refuse_open_batch(api_job *job, tensor *t)
{
    return FAIL(job, SP_VALUE_ERROR, t->name,
                "%s.shape leaves the batch open, which suits only a shape without values; give the "
                "size of the batch",
                t->name);
}

bool json_tensor_read_members(api_job *job, const field *object, form *members)
{
    if (!json_read_members(job, object, members))
        return false;
    for (int i = 0; i < members->count; i++)
        members->fields[i].owner = object->name;
    return true;
}

static bool read_file(api_job *job, const description *d, text bytes, tensor *t)
{
    const char *name = d->stated.name;
    form found = {0};
    if (!contents_read(job, d, bytes, &found))
        return false;
    if (found.count != 1)
        return FAIL(job, SP_VALUE_ERROR, name, "%s must be one tensor, but its file holds %d", name,
                    found.count);
    found.fields->name = name;
    return json_tensor_read(job, found.fields, t) && description_apply(job, d, t);
}

bool json_tensor_decode(api_job *job, const char *name, const field *encoded, text *bytes_out)
{
    if (!field_is_string(encoded))
        return refuse_type(job, encoded, "a string in base64");
    return base64_decode(job, name, field_unquoted(encoded), bytes_out);
}

/* Reads values that came as a field beside the members. */
static bool read_given(api_job *job, const description *d, const field *given, tensor *t)
{
    if (given->file.data)
        return read_file(job, d, given->file, t);
    field alone = *given;
    alone.members = NULL;
    return json_tensor_read(job, &alone, t) && description_apply(job, d, t);
}

/* Checks that the values come from one place at most. */
static bool check_sources(api_job *job, const char *name, const form *members, const field *given)
{
    static const char *const sources[] = {"data", "fill", "random", "b64"};
    const field *source = given;
    for (int i = 0; i < COUNT_OF(sources); i++) {
        const field *other = form_find(members, sources[i]);
        if (source && other)
            return FAIL(job, SP_VALUE_ERROR, name, "%s has both %s and %s; keep one", name,
                        source == given ? "values" : source->name, other->name);
        source = other ? other : source;
    }
    bool has_range = form_find(members, "low") || form_find(members, "high");
    if (has_range && !form_find(members, "random"))
        return FAIL(job, SP_VALUE_ERROR, name, "%s has low or high, which need random, a seed",
                    name);
    return true;
}

/* Reads a tensor that has a shape, and values that are a constant, are random or are absent. */
static bool read_generated(api_job *job, const description *d, const form *members, tensor *t)
{
    const field *fill = form_find(members, "fill"), *seed = form_find(members, "random");
    if (!d->has_shape)
        return FAIL(job, SP_VALUE_ERROR, t->name, "%s needs a shape, or data", t->name);
    if (fill && (fill->binary || !text_is_number(fill->value)))
        return refuse_type(job, fill, "a number");
    if (fill) {
        t->source = *fill;
        t->fill = fill_with_constant;
    }
    if (seed &&
        !random_describe(job, t, seed, form_find(members, "low"), form_find(members, "high")))
        return false;
    if (t->any_batch)
        t->fill = refuse_open_batch;
    return true;
}

/* `given` is the field that the members stand beside, or NULL if they are all there is. */
static bool read_described(api_job *job, const form *members, const field *given,
                           const tensor *usual, tensor *t)
{
    description d;
    if (!description_read(job, t->name, members, &d))
        return false;
    if (!check_sources(job, t->name, members, given))
        return false;
    d.usual = usual;
    *t = d.stated;
    const field *data = form_find(members, "data"), *encoded = form_find(members, "b64");
    if (!given && !data && !encoded)
        return read_generated(job, &d, members, t);
    if (t->any_batch)
        return refuse_open_batch(job, t);
    if (data)
        return json_list_read(job, data, d.has_shape, t);
    if (given)
        return read_given(job, &d, given, t);
    text bytes = {0};
    if (!json_tensor_decode(job, t->name, encoded, &bytes))
        return false;
    return read_file(job, &d, bytes, t);
}

bool json_tensor_read_like(api_job *job, const field *f, const tensor *usual, tensor *t)
{
    form members = f->members ? *f->members : (form){0};
    *t = (tensor){.name = f->name};
    if (f->members || f->file.data) {
        bool has_values = f->file.data || f->binary || f->value.size > 0;
        return read_described(job, &members, has_values ? f : NULL, usual, t);
    }
    if (f->binary) {
        *t = *f->binary;
        t->name = f->name;
        return !t->unknown_type || tensor_refuse_type(job, t);
    }
    if (text_starts(f->value, "["))
        return json_list_read(job, f, false, t);
    if (f->was_file && text_is_number(f->value))
        return read_file(job, &(description){*t, .reading = READ_AS_TEXT}, f->value, t);
    if (!text_starts(f->value, "{"))
        return refuse_type(job, f, "a tensor: nested lists, or an object with a shape and data");
    if (!json_tensor_read_members(job, f, &members))
        return false;
    return read_described(job, &members, NULL, usual, t);
}

bool json_tensor_read(api_job *job, const field *f, tensor *t)
{
    return json_tensor_read_like(job, f, NULL, t);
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
