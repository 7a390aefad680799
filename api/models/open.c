/* A stored model, as a request uses it. */
#include "../spelling.h"
#include "models.h"

const model *model_find(exchange *x, text name)
{
    spelling guess = {.typed = name};
    for (const model *m = x->config->models; m; m = m->next) {
        if (text_is(name, m->name))
            return m;
        spelling_offer(&guess, m->name);
    }
    sp_fail(&x->error, API_NOT_FOUND, NULL, "there is no model \"%s\"; %s",
            text_excerpt(x->arena, name),
            guess.nearest ? text_format(x->arena, "did you mean %s?", guess.nearest)
                          : "/v1/models lists them");
    return NULL;
}

static bool check_shape(const model *m, const pipeline *p)
{
    const tensor *declared = &m->input, *given = &p->nodes[0].value;
    bool fits = p->order == m->order;
    for (const char *axis = "NCDHW"; *axis; axis++)
        fits &= tensor_size(declared, *axis) == -1 ||
                tensor_size(declared, *axis) == tensor_size(given, *axis);
    return fits || fail(p->x, SP_VALUE_ERROR, "input",
                        "the model takes an input of shape %s (%s), got %s (%s)",
                        tensor_shape_text(p->x, declared), declared->layout,
                        tensor_shape_text(p->x, given), given->layout);
}

bool model_open(exchange *x, const model *m, const field *input, pipeline *p)
{
    form body = {.count = m->body.count, .capacity = m->body.count + 1};
    if (!input)
        return fail(x, SP_VALUE_ERROR, "input", "the model needs an input");
    if (!allocate(x, body.fields, body.capacity))
        return false;
    memcpy(body.fields, m->body.fields, (size_t)body.count * sizeof *body.fields);
    body.fields[body.count++] = *input;
    bool read = pipeline_read(x, &body, p);
    /* A wrong shape is the cause of whatever else failed. */
    bool described = m->input.layout && p->count > 0 && p->nodes[0].value.layout;
    return (!described || check_shape(m, p)) && read;
}
