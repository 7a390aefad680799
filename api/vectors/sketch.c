#include "api/vectors/sketch.h"

#include "api/formats/description.h"
#include "api/frameworks/frameworks.h"

field *sketch_find(const sketch *s, role r)
{
    const parameter *p = s->call.parameters[r];
    for (field *f = s->fields.fields; p && f < s->fields.fields + s->fields.count; f++) {
        if (!parameter_has_name(p, f->name) || field_is_null(f))
            continue;
        if (dialect_match_field(s->recipe->dialect, s->recipe->info->family, f) == p)
            return f;
    }
    return NULL;
}

bool sketch_lacks(const sketch *s, role r)
{
    return s->call.parameters[r] && !sketch_find(s, r);
}

/* A null leaves the argument at its default. */
bool sketch_may_draw(const sketch *s, role r)
{
    if (s->is_plain || s->recipe->is_layer || !s->call.parameters[r])
        return false;
    for (int i = 0; i < s->fields.count; i++)
        if (parameter_has_name(s->call.parameters[r], s->fields.fields[i].name))
            return false;
    return true;
}

static bool add_field(sketch *s, role r, field f)
{
    f.name = s->call.parameters[r]->name;
    if (!form_find(&s->fields, f.name))
        form_take(&s->fields, f.name); /* It may be there as null. */
    return form_add(s->job, &s->fields, f);
}

bool sketch_set(sketch *s, role r, const char *json)
{
    return !sketch_lacks(s, r) || add_field(s, r, (field){.value = text_of(json)});
}

bool sketch_set_integer(sketch *s, role r, int64_t value)
{
    return sketch_set(s, r, text_format(s->job->arena, "%" PRId64, value));
}

bool sketch_set_sizes(sketch *s, role r, const int64_t *sizes, int count)
{
    return sketch_set(s, r, text_sizes(s->job->arena, sizes, count));
}

bool sketch_get_shape(const sketch *s, role r, tensor *t)
{
    const field *f = sketch_find(s, r);
    description d;
    *t = f && f->binary ? *f->binary : (tensor){.rank = -1};
    if (!f || !f->members)
        return true;
    if (!description_read(s->job, f->name, f->members, &d))
        return false;
    *t = d.stated;
    t->rank = d.has_shape ? t->rank : -1;
    return true;
}

bool sketch_set_shape(sketch *s, role r, int rank, const int64_t *shape)
{
    if (sketch_lacks(s, r)) {
        field added = {.value = text_of("")};
        if (!ALLOCATE(s->job, added.members, 1) || !add_field(s, r, added))
            return false;
    }
    field *f = sketch_find(s, r);
    if (!f || !f->members)
        return true;
    form_take(f->members, "shape");
    text sizes = text_of(text_sizes(s->job->arena, shape, rank));
    return form_add(s->job, f->members, (field){.name = "shape", .owner = f->name, .value = sizes});
}

bool sketch_set_tensor(sketch *s, role r, const tensor *t)
{
    field *f = sketch_find(s, r), whole = {.value = text_of("")};
    if (!ALLOCATE(s->job, whole.binary, 1))
        return false;
    *whole.binary = *t;
    if (!f)
        return add_field(s, r, whole);
    whole.name = f->name;
    *f = whole;
    return true;
}

bool sketch_read(sketch *s)
{
    return call_read(s->job, s->recipe->info, s->recipe->dialect, &s->fields, &s->call);
}

bool sketch_describe(sketch *s)
{
    return call_describe(s->job, s->recipe->info, s->recipe->dialect, &s->fields, &s->call);
}
