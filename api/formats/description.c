/* Reads a tensor's stated type, shape and layout, and checks a file's tensor against them. */
#include "api/formats/description.h"

#include "api/request/arguments.h"

/* "layout" is there so that an output can be sent back as it came. */
const char *const description_members[] = {"dtype", "shape", "data",   "fill",   "random",  "low",
                                           "high",  "b64",   "layout", "format", "decimal", NULL};

enum { LEAST_RANK_WITH_BATCH = 3, LONGEST_SHAPE = 1024 };

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static bool names_input(const char *name)
{
    return is_listed(name, (const char *const[]){"input", "x", "X", "value", NULL});
}

bool description_names_operand(const char *name)
{
    static const char *const others[] = {
        "filter",           "filters", "weight", "W",         "depthwise_filter",
        "pointwise_filter", "bias",    "B",      "candidate", NULL};
    return names_input(name) || is_listed(name, others);
}

/* Returns what follows the list's first entry if that stands for any batch, or else NULL. */
static const char *after_open_batch(text list)
{
    static const char *const words[] = {"null",  "None",  "-1",        "\"N\"",
                                        "\"B\"", "\"?\"", "\"batch\"", "\"batch_size\""};
    if (!text_starts(list, "[") || list.size > LONGEST_SHAPE)
        return NULL;
    text rest = {list.data + 1, list.size - 1}, first = text_trim(text_split(&rest, ','));
    if (first.size == 0 || is_digit(first.data[0]))
        return NULL;
    for (int i = 0; i < COUNT_OF(words); i++)
        if (text_equals_ignoring_case(first, text_of(words[i])))
            return rest.data;
    return NULL;
}

static bool read_shape(api_job *job, field shape, tensor *t)
{
    const char *rest = shape.binary ? NULL : after_open_batch(shape.value);
    if (rest) {
        int size = (int)(text_end(shape.value) - rest);
        shape.value = text_of(text_format(job->arena, "[1,%.*s", size, rest));
        shape.origin = shape.value.data;
        t->any_batch = true;
    }
    if (!tensor_read_shape(job, t, &shape))
        return false;
    if (t->any_batch && !names_input(t->name))
        return FAIL(job, SP_VALUE_ERROR, t->name,
                    "%s has no batch to leave open; give every size of its shape", t->name);
    if (t->any_batch && t->rank < LEAST_RANK_WITH_BATCH)
        return FAIL(job, SP_VALUE_ERROR, t->name,
                    "%s.shape may leave only a batch open, and %d axes have none; give every size",
                    t->name, t->rank);
    return true;
}

bool description_read(api_job *job, const char *name, const form *members, description *out)
{
    static const char *const readings[] = {"auto", "text", "raw", "hex", NULL};
    static const char *const marks[] = {"auto", "point", "comma", NULL};
    const field *dtype = form_find(members, "dtype"), *shape = form_find(members, "shape");
    int reading = READ_ANY_FORMAT, decimal = DECIMAL_UNSTATED;
    *out = (description){{.name = name, .typed = dtype != NULL}, .has_shape = shape != NULL};
    if (!form_check_names(job, members, name, description_members))
        return false;
    if (dtype && !tensor_parse_dtype(job, dtype, &out->stated.dtype))
        return false;
    if (shape && !read_shape(job, *shape, &out->stated))
        return false;
    if (!read_word(job, form_find(members, "format"), readings, &reading))
        return false;
    if (!read_word(job, form_find(members, "decimal"), marks, &decimal))
        return false;
    out->reading = (file_reading)reading;
    out->decimal = (decimal_mark)decimal;
    return read_string(job, form_find(members, "layout"), &out->stated.layout);
}

static bool reshape(api_job *job, const tensor *stated, tensor *t)
{
    const char *name = stated->name;
    size_t bytes = (size_t)stated->rank * sizeof *t->shape;
    if (t->rank == stated->rank && memcmp(t->shape, stated->shape, bytes) == 0)
        return true;
    if (t->count != stated->count)
        return FAIL(job, SP_VALUE_ERROR, name,
                    "%s.shape is %s, which is %" PRId64 " values, but %s has %" PRId64
                    " in shape %s",
                    name, tensor_shape_text(job, stated), stated->count, name, t->count,
                    tensor_shape_text(job, t));
    if (t->picture || t->column_major)
        return FAIL(job, SP_VALUE_ERROR, name, "%s is %s of shape %s, and cannot be reshaped", name,
                    t->picture ? "an image" : "an array in Fortran order",
                    tensor_shape_text(job, t));
    t->rank = stated->rank;
    memcpy(t->shape, stated->shape, sizeof t->shape);
    return true;
}

bool description_apply(api_job *job, const description *d, tensor *t)
{
    const tensor *stated = &d->stated;
    if (t->unknown_type)
        return true;
    if (stated->typed && t->typed && stated->dtype != t->dtype)
        return FAIL(job, SP_TYPE_ERROR, stated->name,
                    "%s.dtype is %s, but its file holds %s; to convert it, set dtype instead",
                    stated->name, sp_dtype_name(stated->dtype), sp_dtype_name(t->dtype));
    if (stated->typed) {
        t->typed = true;
        t->dtype = stated->dtype;
    }
    if (stated->layout)
        t->layout = stated->layout;
    t->shaped_by_lines &= !d->has_shape;
    return !d->has_shape || reshape(job, stated, t);
}
