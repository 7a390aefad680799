/* Names a pipeline's steps in errors, and gives its inputs their layout. */
#include "api/models/pipeline.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"

const char *pipeline_label(api_job *job, const step *s)
{
    const char *name = s->name ? s->name : s->op;
    return name ? text_format(job->arena, "steps[%d] (%s)", s->index, name)
                : text_format(job->arena, "steps[%d]", s->index);
}

static const char *field_within(api_job *job, const step *s)
{
    const char *inner = job->error.field;
    bool is_step = !inner[0] || text_starts(text_of(inner), "steps[");
    return text_format(job->arena, "steps[%d]%s%s", s->index, is_step ? "" : ".",
                       is_step ? "" : inner);
}

bool pipeline_name_step_in_error(api_job *job, const step *s)
{
    if (s->index < 0) /* it is a tensor, which the error names already */
        return false;
    return FAIL(job, job->error.code, field_within(job, s), "%s: %s", pipeline_label(job, s),
                job->error.message);
}

bool pipeline_withdraw_blame(api_job *job)
{
    const char *message = strstr(job->error.message, ": ");
    const char *inner = strchr(job->error.field, '.');
    if (!text_starts(text_of(job->error.field), "steps[") || !message)
        return false;
    return FAIL(job, job->error.code, text_copy(job->arena, text_of(inner ? inner + 1 : "layer")),
                "%s", message + 2);
}

bool pipeline_blame_node(api_job *job, const pipeline *p)
{
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        if (s->label && text_starts(text_of(job->error.message), s->label))
            return FAIL(job, job->error.code, field_within(job, s), "%s", job->error.message);
    return false;
}

bool pipeline_arrange(api_job *job, const pipeline *p, tensor *t, axes_form *form_out,
                      sp_shape *shape_out)
{
    /* The input is read as a pool's would be, under a name that suits the messages. */
    op_info reader = *op_of_kind(SP_MAX_POOL, p->rank);
    reader.name = text_format(job->arena, "a %d-D pipeline", p->rank);
    call c;
    if (!call_open(job, &reader, p->dialect, t, p->data_format, &c))
        return false;
    *t = c.input;
    *form_out = (axes_form){c.op.layout, c.has_batch, c.has_channels};
    t->layout = tensor_layout_name(p->rank, *form_out);
    *shape_out = layout_full_shape(t, p->rank, c.op.layout);
    return true;
}
