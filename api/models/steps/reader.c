/* What the names in a pipeline's steps refer to. */
#include "api/models/steps/reader.h"

#include "api/base/numbers.h"
#include "api/calls/filters.h"
#include "api/request/arguments.h"

enum { LONGEST_NAME = 128, LONGEST_COMPARED = 256 };

bool reader_is_plain_name(const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    size_t length = strspn(name, plain);
    return length > 0 && length <= LONGEST_NAME && !name[length];
}

bool reader_is_reserved_name(const reader *r, const char *name)
{
    static const char *const reserved[] = {"input", "output", "__metadata__"};
    for (int i = 0; i < COUNT_OF(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    return form_find(&r->tensors, name) != NULL;
}

const field *reader_find_tensor(const reader *r, const char *name)
{
    const field *found = form_find(&r->tensors, name);
    if (found)
        r->used[found - r->tensors.fields] = true;
    else if (r->stored)
        found = form_find(&r->stored->tensors, name);
    return found;
}

static const char *place_of_tensors(const reader *r)
{
    return r->stored ? r->stored->place : "sent beside the steps";
}

bool reader_resolve(const reader *r, field *f, bool is_filter)
{
    const char *name = "", *argument = f->name;
    if (!field_is_string(f))
        return true;
    if (!read_string(r->job, f, &name))
        return false;
    const field *found = reader_find_tensor(r, name);
    if (found) {
        *f = *found;
        f->name = argument;
        return true;
    }
    if (is_filter && filter_is_named(f))
        return true;
    if (pipeline_find_step(r->p, name))
        return refuse_value(r->job, f,
                            "known before the pipeline runs, and so not a step's output");
    return refuse_value(
        r->job, f,
        text_format(r->job->arena, "a tensor, or the name of one %s", place_of_tensors(r)));
}

bool reader_find_operand(const reader *r, const field *f, const step **step_out, field *tensor_out)
{
    api_job *job = r->job;
    const char *name = NULL;
    if (field_is_string(f) && !read_string(job, f, &name))
        return false;
    *tensor_out = *f;
    *step_out = name ? pipeline_find_step(r->p, name) : NULL;
    if (*step_out)
        return true;
    if (name && !reader_find_tensor(r, name))
        return refuse_value(job, f,
                            text_format(job->arena,
                                        "the name of an earlier step, or of a tensor %s",
                                        place_of_tensors(r)));
    if (!f->binary && text_is_number(f->value)) {
        tensor_out->value =
            text_of(text_format(job->arena, "[%.*s]", (int)f->value.size, f->value.data));
        tensor_out->origin = tensor_out->value.data;
    }
    return reader_resolve(r, tensor_out, false);
}

/* Whether both hold the very same tensor, or the same short text. */
static bool hold_the_same(const field *a, const field *b)
{
    if (a->binary || b->binary || a->value.size != b->value.size)
        return a->binary && a->binary == b->binary;
    return a->value.data == b->value.data ||
           (a->value.size <= LONGEST_COMPARED &&
            memcmp(a->value.data, b->value.data, a->value.size) == 0);
}

static bool has_type(const sp_graph *graph, sp_value value, sp_dtype dtype, const sp_shape *shape)
{
    sp_tensor_type type = sp_graph_value_type(graph, value);
    return type.dtype == dtype && type.shape.rank == shape->rank &&
           memcmp(type.shape.sizes, shape->sizes, (size_t)shape->rank * sizeof *shape->sizes) == 0;
}

sp_value reader_add_constant(reader *r, const field *f, const tensor *t, sp_dtype dtype,
                             sp_shape shape)
{
    constant **link = &r->p->constants;
    for (; *link; link = &(*link)->next)
        if (hold_the_same(&(*link)->source, f) &&
            has_type(r->p->graph, (*link)->value, dtype, &shape))
            return (*link)->value;
    sp_value value = builder_constant(&r->b, dtype, shape, NULL);
    if (!sp_graph_check(r->p->graph, &r->job->error) || !value)
        return SP_NO_VALUE;
    if (!ALLOCATE(r->job, *link, 1))
        return SP_NO_VALUE;
    **link = (constant){*f, *t, value, .reader = r->current};
    return value;
}
