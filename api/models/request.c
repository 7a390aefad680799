#include "api/models/request.h"

#include "api/formats/json_tensor.h"
#include "api/models/builder.h"
#include "api/models/definition.h"
#include "api/models/model_file.h"
#include "api/models/preprocessing.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { MOST_LISTED_INPUTS = 8 };

/* ---- The model ---- */

bool request_take_file(api_job *job, form *body, const char *name, text *bytes_out)
{
    const field *f = form_take(body, name);
    if (f && (!f->file.data || f->members))
        return FAIL(job, SP_TYPE_ERROR, name,
                    "%s must be a file: a part of a form, a data: URL or {\"b64\": ...}", name);
    *bytes_out = f ? f->file : (text){0};
    return true;
}

bool request_read_model(api_job *job, form *body, pipeline *p)
{
    model_file file = {.field = "model", .rounding = form_take(body, "rounding")};
    if (!request_take_file(job, body, "model", &file.bytes))
        return false;
    if (!request_take_file(job, body, "model_data", &file.data))
        return false;
    if (!model_file_read(job, &file, p))
        return false;
    field image;
    if (!preprocessing_take(job, body, &image) || !preprocessing_read(job, &image, p))
        return false;
    return labels_read_field(job, form_take(body, "labels"), &p->labels);
}

/* ---- Inputs ---- */

static const char *list_inputs(api_job *job, const pipeline *p)
{
    const char *list = p->inputs[0].name;
    for (int i = 1; i < p->input_count && i < MOST_LISTED_INPUTS; i++)
        list = text_format(job->arena, "%s, %s", list, p->inputs[i].name);
    return list;
}

static bool refuse_omission(api_job *job, const pipeline *p, const tensor *declared)
{
    if (p->input_count == 1)
        return FAIL(job, SP_VALUE_ERROR, "input", "the model needs an input of shape %s",
                    tensor_shape_text(job, declared));
    return FAIL(job, SP_VALUE_ERROR, declared->name, "the model needs the input %s, of shape %s",
                declared->name, tensor_shape_text(job, declared));
}

/* Stands for an input that was left out. */
static bool assume_input(api_job *job, const pipeline *p, const tensor *declared, tensor *t)
{
    *t = (tensor){.name = declared->name, .dtype = declared->dtype, .typed = true};
    t->layout = declared->layout;
    t->rank = declared->rank;
    for (int i = 0; i < t->rank; i++) {
        bool is_batch = i == 0 && (!t->layout || t->layout[0] == 'N');
        if (declared->shape[i] == SP_ANY_SIZE && !is_batch)
            return refuse_omission(job, p, declared);
        t->shape[i] = declared->shape[i] == SP_ANY_SIZE ? 1 : declared->shape[i];
    }
    return tensor_check_shape(job, t);
}

/* Takes the inputs out of `body`. Sets *omitted_out to the first that it lacks. */
static bool read_inputs(api_job *job, const pipeline *p, form *body, tensor *inputs,
                        const tensor **omitted_out)
{
    const field *given[MOST_FILE_ENDS];
    for (int i = 0; i < p->input_count; i++) {
        /* The longer form is for a name that the request has another use for. */
        given[i] = form_take(body, p->inputs[i].name);
        if (!given[i] && p->file_field)
            given[i] = form_take(body, text_format(job->arena, "inputs/%s", p->inputs[i].name));
    }
    if (p->input_count == 1 && !given[0])
        given[0] = form_take(body, "input");
    for (const field *f = body->fields; f < body->fields + body->count; f++)
        if (!field_is_null(f))
            return FAIL(job, SP_VALUE_ERROR, f->name, "the model takes %s and outputs, not \"%s\"",
                        list_inputs(job, p), text_excerpt(job->arena, text_of(f->name)));
    for (int i = 0; i < p->input_count; i++) {
        if (given[i] ? !json_tensor_read(job, given[i], &inputs[i])
                     : !assume_input(job, p, &p->inputs[i], &inputs[i]))
            return false;
        if (!given[i] && !*omitted_out)
            *omitted_out = &p->inputs[i];
    }
    return true;
}

bool request_check_inputs(const evaluation *e)
{
    return !e->omitted || refuse_omission(e->job, e->p, e->omitted);
}

/* ---- Outputs ---- */

typedef struct choice {
    const step **steps;
    const char **names;
    int count;
} choice;

/* Replies call the first result "output", so no other may have that name. */
static void choose(choice *c, const step *s, const char *name)
{
    bool clashes = c->count > 0 && strcmp(name, "output") == 0;
    if (clashes && s == c->steps[0])
        return;
    c->steps[c->count] = s;
    c->names[c->count++] = clashes ? "outputs/output" : name;
}

static void choose_every_layer(const evaluation *e, choice *c)
{
    const pipeline *p = e->p;
    for (const step *s = p->steps; s < p->steps + p->count; s++) {
        const char *name = s->tensor_name ? s->tensor_name : s->name;
        for (int i = 0; i < p->output_count && p->file_field; i++)
            name = p->outputs[i] == s ? p->output_names[i] : name;
        if (s->op)
            choose(c, s, name ? name : text_format(e->job->arena, "%d", s->index));
    }
}

static bool choose_by_name(const evaluation *e, const field *f, choice *c)
{
    const char *name = "";
    if (!read_string(e->job, f, &name) || !job_tick(e->job, (int64_t)e->p->count * 8))
        return false;
    const step *s = pipeline_find_step(e->p, name);
    bool is_new = s && (s->op || e->p->file_field);
    for (int earlier = 1; earlier < c->count; earlier++)
        is_new &= strcmp(c->names[earlier], name) != 0;
    if (!is_new)
        return refuse_value(e->job, f,
                            e->p->file_field ? "the name of an output or a layer, given once"
                                             : "the name of a step, given once");
    choose(c, s, name);
    return true;
}

/* Without a list, the results are the first output of a file, or all those of JSON steps. */
static bool read_outputs(evaluation *e, const field *list)
{
    api_job *job = e->job;
    const pipeline *p = e->p;
    form names = {0};
    if (!list && !p->file_field)
        return true;
    if (field_is_string(list) && !form_add(job, &names, *list))
        return false;
    if (list && names.count == 0 && !json_read_elements(job, list, p->count + 1, &names))
        return false;
    choice c = {0};
    c.steps = job_allocate_zeroed(job, (size_t)(p->count + 2) * sizeof(step *));
    if (!c.steps || !ALLOCATE(job, c.names, p->count + 2))
        return false;
    choose(&c, p->outputs[0], "output");
    if (names.count == 1 && text_is(field_unquoted(names.fields), "*")) {
        choose_every_layer(e, &c);
        names.count = 0;
    }
    for (int i = 0; i < names.count; i++)
        if (!choose_by_name(e, &names.fields[i], &c))
            return false;
    return evaluation_want(e, c.steps, c.names, c.count);
}

/* ---- The request ---- */

static bool open_model(api_job *job, const pipeline *p, form *body, evaluation *e)
{
    const field *outputs = form_take(body, "outputs");
    const tensor *omitted = NULL;
    tensor *inputs;
    if (!ALLOCATE(job, inputs, p->input_count))
        return false;
    if (!read_inputs(job, p, body, inputs, &omitted))
        return false;
    if (!preprocessing_apply(job, p, &inputs[0]))
        return false;
    if (!evaluation_open(job, p, inputs, e))
        return false;
    e->omitted = omitted;
    return read_outputs(e, outputs);
}

static bool open_steps(api_job *job, form *body, pipeline *p, evaluation *e)
{
    const field *taken = form_take(body, "outputs");
    const field outputs = taken ? *taken : (field){0};
    if (!pipeline_read(job, body, NULL, p))
        return false;
    if (!evaluation_open(job, p, p->inputs, e))
        return false;
    return read_outputs(e, taken ? &outputs : NULL);
}

bool request_read_pipeline(api_job *job, const pipeline *stored, form *body, evaluation *e)
{
    pipeline *own;
    if (stored)
        return open_model(job, stored, body, e);
    if (!ALLOCATE(job, own, 1))
        return false;
    if (form_find(body, "steps") || !form_find(body, "model"))
        return open_steps(job, body, own, e);
    return request_read_model(job, body, own) && open_model(job, own, body, e);
}
