/* Reads a pipeline's input, steps and outputs from JSON. */
#include "api/models/definition.h"

#include "api/calls/dialect.h"
#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/formats/json_tensor.h"
#include "api/frameworks/frameworks.h"
#include "api/frameworks/tensorflow/dialect.h"
#include "api/models/steps/entries.h"
#include "api/models/steps/steps.h"
#include "api/models/steps/window_steps.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { MOST_STEPS = 1024, WORK_PER_STEP = 500000 };

/* ---- Inputs ---- */

/* The first step that is for one number of spatial axes decides it. Without one, the input does. */
static bool choose_rank(reader *r, const entry *entries, int count)
{
    pipeline *p = r->p;
    for (int i = 0; i < count && p->rank == 0; i++)
        p->rank = entry_rank(&entries[i]);
    return p->rank > 0 || layout_guess_rank(r->job, &r->input, p->data_format, &p->rank);
}

/* Whether a step's filter or bias states its type. Any mistake in it is reported later. */
static bool find_weight_type(const reader *r, const form *arguments, sp_dtype *dtype_out)
{
    const op_info *info = op_find(field_unquoted(form_find(arguments, "op")));
    for (int i = 0; info && i < arguments->count; i++) {
        field f = arguments->fields[i];
        role given = dialect_role(r->p->dialect, info, f.name);
        if (!window_step_takes_weights(given) || !reader_resolve(r, &f, false))
            continue;
        tensor t;
        bool may_be_typed = f.binary || text_starts(f.value, "{");
        if (may_be_typed && json_tensor_read(r->job, &f, &t) && t.typed) {
            *dtype_out = t.dtype;
            return true;
        }
    }
    return false;
}

/* The `dtype` argument decides, else the input, else the first filter or bias that states a type,
 * else the first float tensor that came in a file. */
static bool choose_dtype(reader *r, const entry *entries, int count)
{
    pipeline *p = r->p;
    if (r->dtype)
        return tensor_parse_dtype(r->job, r->dtype, &p->dtype);
    bool stated = r->input.typed;
    p->dtype = stated ? r->input.dtype : SP_FLOAT32;
    for (int i = 0; i < count && !stated && job_may_proceed(r->job); i++)
        stated = find_weight_type(r, &entries[i].arguments, &p->dtype);
    for (int i = 0; i < r->tensors.count && !stated; i++) {
        const tensor *t = r->tensors.fields[i].binary;
        stated = t && t->typed && !t->unknown_type && sp_dtype_kind(t->dtype) == 'f';
        p->dtype = stated ? t->dtype : p->dtype;
    }
    r->input.defaulted = !r->input.typed && p->dtype == SP_FLOAT32;
    return true;
}

static bool add_input(reader *r)
{
    pipeline *p = r->p;
    axes_form axes;
    sp_shape shape;
    if (!pipeline_arrange(r->job, p, &r->input, &axes, &shape))
        return false;
    builder_input(&r->b, "input", p->dtype, shape);
    if (!builder_check(&r->b))
        return false;
    p->input = p->inputs[0] = r->input;
    p->steps[0].has_form = true;
    p->steps[0].axes = axes;
    return true;
}

/* ---- Steps ---- */

static bool read_name(const reader *r, const field *f, const char **name_out)
{
    const char *name = NULL;
    if (!f)
        return true;
    if (!read_string(r->job, f, &name))
        return false;
    if (!reader_is_plain_name(name))
        return refuse_value(r->job, f, "1 to 128 letters, digits or _ - . / :");
    if (pipeline_find_step(r->p, name) || reader_is_reserved_name(r, name))
        return refuse_value(r->job, f, "new: not input, output, another step's or a tensor's");
    *name_out = name;
    return true;
}

/* Sets *input_out to the step that `f` names, or to a new entry for the tensor that it holds. */
static bool read_step_input(reader *r, const field *f, const step **input_out)
{
    pipeline *p = r->p;
    field source;
    if (!reader_find_operand(r, f, input_out, &source))
        return false;
    if (*input_out)
        return true;
    tensor t;
    axes_form axes;
    sp_shape shape;
    if (!json_tensor_read(r->job, &source, &t))
        return false;
    if (!pipeline_arrange(r->job, p, &t, &axes, &shape))
        return false;
    r->current = &p->steps[p->count + 1];
    sp_value value = reader_add_constant(r, &source, &t, p->dtype, shape);
    if (!value)
        return false;
    step *added = builder_add_entry(&r->b, NULL, value);
    added->has_form = true;
    added->axes = axes;
    *input_out = added;
    return true;
}

/* Reads what any step may have. *input comes as the step before. */
static bool read_heading(reader *r, entry *e, step *s, const step **input)
{
    if (e->layer && !entry_follow_variables(r, e, s, input))
        return false;
    const field *named = form_take(&e->arguments, "input");
    if (!read_name(r, form_take(&e->arguments, "name"), &s->name))
        return false;
    if (named && !read_step_input(r, named, input))
        return false;
    s->axes = (*input)->axes;
    return entry_check_order(r, e, s);
}

static bool add_step(reader *r, int index, entry *e)
{
    pipeline *p = r->p;
    const step *input = &p->steps[p->count - 1];
    step heading = {.index = index};
    if (!job_may_proceed(r->job) || !read_heading(r, e, &heading, &input))
        return pipeline_name_step_in_error(r->job, &heading);
    builder_begin(&r->b, heading);
    step *s = r->b.current;
    r->current = s;
    sp_value value;
    if (!step_read(r, input, e, &value))
        return builder_blame(&r->b);
    if (!builder_end(&r->b, value))
        return false;
    sp_shape shape = builder_type(&r->b, value).shape;
    if (s->has_form)
        s->axes = layout_form_of_output(s->axes, &shape);
    return true;
}

static bool read_entries(reader *r, const field *list, entry **entries_out, int *count_out)
{
    api_job *job = r->job;
    form elements = {0};
    if (!json_read_elements(job, list, MOST_STEPS, &elements))
        return false;
    *count_out = elements.count;
    if (elements.count == 0)
        return refuse_value(job, list, "a list of one step or more");
    if (!job_charge_work(job, (double)elements.count * WORK_PER_STEP))
        return false;
    if (!ALLOCATE(job, *entries_out, elements.count))
        return false;
    for (int i = 0; i < elements.count; i++)
        if (!entry_read(r, &elements.fields[i], &(*entries_out)[i]))
            return pipeline_name_step_in_error(job, &(step){.index = i});
    return true;
}

/* A reply has no place for a step's indices, so only unpooling can use them. */
static bool check_indices_are_used(const reader *r)
{
    const step *end = r->p->steps + r->p->count;
    for (const step *s = r->p->steps; s < end; s++) {
        if (!s->window || !s->window->returns_indices)
            continue;
        const step *user = s + 1;
        while (user < end && user->pool != s)
            user++;
        if (user == end) {
            refuse_value(r->job, s->window->args[ROLE_RETURN_INDICES],
                         "false in a pipeline, unless a later step unpools by the indices");
            return pipeline_name_step_in_error(r->job, s);
        }
    }
    return true;
}

static bool add_steps(reader *r, entry *entries, int count)
{
    api_job *job = r->job;
    pipeline *p = r->p;
    p->dialect = p->dialect ? p->dialect : &tensorflow_dialect;
    const field *data_format = p->data_format;
    if (!builder_open(job, p->dialect, 2 * count + 1, p, &r->b))
        return false;
    p->data_format = data_format;
    if (!choose_rank(r, entries, count))
        return false;
    for (int i = 0; i < count; i++)
        if (!job_may_proceed(job) || !entry_expand(r, entries, count, i))
            return pipeline_name_step_in_error(job, &(step){.index = i});
    if (!choose_dtype(r, entries, count))
        return false;
    if (!add_input(r))
        return false;
    for (int i = 0; i < count; i++)
        if (!add_step(r, i, &entries[i]))
            return false;
    return check_indices_are_used(r);
}

static bool read_outputs(reader *r, const field *list)
{
    api_job *job = r->job;
    pipeline *p = r->p;
    form names = {0};
    if (list) {
        bool listed = field_is_string(list) ? form_add(job, &names, *list)
                                            : json_read_elements(job, list, MOST_STEPS, &names);
        if (!listed)
            return false;
    }
    if (!builder_output_step(&r->b, "output", &p->steps[p->count - 1]))
        return false;
    for (int i = 0; i < names.count; i++) {
        const char *name = "";
        if (!read_string(job, &names.fields[i], &name))
            return false;
        const step *s = pipeline_find_step(r->p, name);
        bool is_new = s && s->op;
        for (int earlier = 1; earlier < p->output_count; earlier++)
            is_new &= p->outputs[earlier] != s;
        if (!is_new)
            return refuse_value(job, &names.fields[i], "the name of a step, given once");
        if (!builder_output_step(&r->b, s->name, s))
            return false;
    }
    return true;
}

/* A file of weights may hold more than is needed. Any other stray field is a mistake, and so is a
 * candidate, whose sender would take a 200 for a verdict. */
static bool may_go_unused(const field *f)
{
    if (!f->archive)
        return field_is_null(f);
    return strcmp(f->name, "candidate") != 0 && strcmp(f->archive, "candidate") != 0;
}

static bool check_all_used(const reader *r)
{
    for (int i = 0; i < r->tensors.count; i++) {
        const field *f = &r->tensors.fields[i];
        if (!r->used[i] && !may_go_unused(f))
            return FAIL(r->job, SP_VALUE_ERROR, f->name,
                        "no step uses \"%s\"; beside tensors, a pipeline takes input, steps, "
                        "outputs, dialect, dtype, data_format and precision",
                        text_excerpt(r->job->arena, text_of(f->name)));
    }
    return true;
}

/* Takes the members that every pipeline has out of `body`. */
static bool begin(reader *r, form *body)
{
    api_job *job = r->job;
    pipeline *p = r->p;
    const field *input = form_take(body, "input");
    *p = (pipeline){.data_format = form_take(body, "data_format")};
    r->dtype = form_take(body, "dtype");
    r->precision = form_take(body, "precision");
    if (!dialect_read(job, form_take(body, "dialect"), &p->dialect))
        return false;
    if (!call_parse_precision(job, r->precision, &(sp_precision){0}))
        return false;
    if (!input)
        return FAIL(job, SP_VALUE_ERROR, "input", "a pipeline needs an input");
    return json_tensor_read(job, input, &r->input);
}

bool pipeline_read(api_job *job, form *body, const weights *stored, pipeline *p)
{
    reader r = {job, p, .stored = stored};
    const field *steps = form_take(body, "steps"), *outputs = form_take(body, "outputs");
    if (!steps)
        return FAIL(job, SP_VALUE_ERROR, "steps", "a pipeline needs steps, or a model file");
    if (!begin(&r, body))
        return false;
    r.tensors = *body;
    if (!ALLOCATE(job, r.used, body->count))
        return false;
    entry *entries = NULL;
    int count = 0;
    if (!read_entries(&r, steps, &entries, &count) || !add_steps(&r, entries, count))
        return false;
    if (!read_outputs(&r, outputs))
        return false;
    return check_all_used(&r);
}

bool pipeline_read_layer(api_job *job, form *body, layer *l, pipeline *p)
{
    reader r = {job, p};
    if (!begin(&r, body))
        return false;
    p->dialect = l->dialect;
    /* The fields that were taken lie past the body's end, so the step's must not grow there. */
    entry only = {.arguments = *body, .layer = l};
    only.arguments.capacity = only.arguments.count;
    return add_steps(&r, &only, 1) && read_outputs(&r, NULL);
}
