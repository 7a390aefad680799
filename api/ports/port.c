#include "api/ports/port.h"

#include "api/formats/contents.h"
#include "api/formats/json_tensor.h"
#include "api/models/builder.h"
#include "api/models/model_file.h"
#include "api/models/request.h"
#include "api/ports/inputs.h"

#include <math.h>

void port_cover(const port *p, dump *d)
{
    if (d->is_covered)
        return;
    d->is_covered = true;
    /* A dump's inputs come before it, so one pass backwards reaches them all. */
    for (const dump *each = d; p->net && each > p->dumps; each--) {
        const vertex *v = &p->net->vertices[each->value];
        for (int i = 0; each->is_covered && i < vertex_input_count(v); i++)
            if (p->by_value[v->node->inputs[i]])
                p->by_value[v->node->inputs[i]]->is_covered = true;
    }
}

/* ---- Another model ---- */

static bool refuse_model(const network *n, sp_value value)
{
    const step *s = n->vertices[value].step;
    return FAIL(n->job, SP_VALUE_ERROR, "candidate", "the candidate cannot run %s: %s",
                pipeline_label(n->job, s), s->refusal ? s->refusal : "its operands do not fit");
}

static bool dump_network(const network *n, port *p)
{
    api_job *job = n->job;
    const tensor *values = network_run(n, true);
    *p = (port){n, .grade = n->grade};
    if (!values || !ALLOCATE(job, p->dumps, n->count))
        return false;
    p->by_value = job_allocate_zeroed(job, (size_t)n->vertex_count * sizeof(dump *));
    for (int i = 0; p->by_value && i < n->count; i++) {
        sp_value value = n->order[i];
        const vertex *v = &n->vertices[value];
        if (is_missing(&values[value]))
            return refuse_model(n, value);
        dump *d = p->by_value[value] = &p->dumps[p->count++];
        *d = (dump){v->step->name, .value = value, .is_output = v->is_output};
        if (!reading_open(job, &values[value], v->scaling, &d->numbers))
            return false;
    }
    return p->by_value != NULL;
}

static bool read_model(api_job *job, const pipeline *model, model_file *file, form *body,
                       network *ours, port *theirs)
{
    pipeline *other;
    network *n;
    form other_inputs = {0};
    bool drew;
    if (!ALLOCATE(job, other, 1) || !ALLOCATE(job, n, 1))
        return false;
    if (!request_take_file(job, body, "candidate_data", &file->data))
        return false;
    if (!model_file_read(job, file, other))
        return false;
    if (!inputs_take_others(job, model, other, body, &other_inputs))
        return false;
    if (!inputs_open_network(job, model, body, NULL, other, ours, &drew))
        return false;
    return inputs_open_other(ours, other, &other_inputs, n) && dump_network(n, theirs);
}

/* ---- The user's tensors ---- */

static bool is_whole(api_job *job, const reading *r)
{
    for (int64_t i = 0; i < r->stored.count && job_tick(job, 1); i++)
        if (r->values[i] != floorf(r->values[i]))
            return false;
    return true;
}

static bool add_dump(api_job *job, tensor *t, port *p)
{
    dump *d = &p->dumps[p->count++];
    d->name = builder_name(job, text_of(t->name));
    if (!tensor_load(job, t, t->typed ? t->dtype : SP_FLOAT32))
        return false;
    if (!reading_open(job, t, (sp_scaling){0}, &d->numbers))
        return false;
    d->is_whole = is_whole(job, &d->numbers);
    grade own = t->dtype == SP_BFLOAT16  ? GRADE_BFLOAT16
                : t->dtype == SP_FLOAT16 ? GRADE_FLOAT16
                                         : GRADE_FLOAT32;
    p->grade = own > p->grade ? own : p->grade;
    return !job->stopped;
}

static bool read_archive(api_job *job, const form *tensors, port *p)
{
    if (!ALLOCATE(job, p->dumps, tensors->count + 1))
        return false;
    for (const field *f = tensors->fields; f < tensors->fields + tensors->count; f++) {
        tensor t;
        if (!json_tensor_read(job, f, &t) || !add_dump(job, &t, p))
            return false;
    }
    return true;
}

static bool read_output(const network *ours, const field *f, port *p)
{
    api_job *job = ours->job;
    const evaluation *e = ours->e;
    tensor t;
    if (!ALLOCATE(job, p->dumps, 1))
        return false;
    if (!json_tensor_read_like(job, f, &evaluation_outcome(e, e->p->outputs[0])->value, &t))
        return false;
    p->is_lone_output = p->dumps->is_output = true;
    return add_dump(job, &t, p);
}

bool port_read(api_job *job, const pipeline *stored, form *body, network *ours, port *theirs)
{
    const field *taken = form_take(body, "candidate");
    const pipeline *model;
    *theirs = (port){0};
    if (!taken)
        return FAIL(job, SP_VALUE_ERROR, "candidate",
                    "diagnose needs candidate: your own output, an .npz or safetensors file of "
                    "your layers' outputs, or another model file");
    const field candidate = *taken;
    if (!inputs_read_model(job, stored, body, &model))
        return false;
    bool is_plain_file = candidate.file.data && !candidate.members;
    if (is_plain_file && model_file_detect(candidate.file))
        return read_model(job, model, &(model_file){"candidate", candidate.file}, body, ours,
                          theirs);

    form tensors = {0};
    bool is_archive = is_plain_file && contents_are_archive(candidate.file), drew;
    if (is_archive && !contents_read(job, &(description){{"candidate"}}, candidate.file, &tensors))
        return false;
    if (!inputs_open_network(job, model, body, &tensors, NULL, ours, &drew))
        return false;
    if (drew)
        return FAIL(job, SP_VALUE_ERROR, "input",
                    "diagnose needs the input that your tensors were computed from; send it as "
                    "input, or under that name in the candidate's file");
    return is_archive ? read_archive(job, &tensors, theirs) : read_output(ours, &candidate, theirs);
}
