/* Finds and describes a pipeline's steps, and names them in errors. */
#include "api/models/pipeline.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"

#include <assert.h>

enum { LONGEST_LABELLED_NAME = 120, LONGEST_LABELLED_OP = 48 };

const step *pipeline_find_step(const pipeline *p, const char *name)
{
    const step *end = p->steps + p->count;
    for (int i = 0; i < p->output_count && p->file_field; i++)
        if (strcmp(p->output_names[i], name) == 0)
            return p->outputs[i];
    for (const step *s = p->steps; s < end; s++)
        if (s->tensor_name && strcmp(s->tensor_name, name) == 0)
            return s;
    for (const step *s = p->steps; s < end; s++)
        if (s->name && strcmp(s->name, name) == 0)
            return s;
    return NULL;
}

/* ---- Tensors ---- */

tensor tensor_of_type(const char *name, const sp_tensor_type *type)
{
    tensor t = {.name = name, .dtype = type->dtype, .typed = true, .count = 1};
    bool is_known = type->shape.rank >= 0;
    for (; t.rank < type->shape.rank; t.rank++) {
        int64_t size = t.shape[t.rank] = type->shape.sizes[t.rank];
        is_known &= size >= 0 && !__builtin_mul_overflow(t.count, size, &t.count);
    }
    t.count = is_known ? t.count : SP_ANY_SIZE;
    return t;
}

sp_shape shape_of_tensor(const tensor *t)
{
    assert(t->rank <= SP_MAX_AXES);
    sp_shape shape = {t->rank};
    memcpy(shape.sizes, t->shape, sizeof shape.sizes);
    return shape;
}

tensor step_describe(const step *s, const sp_tensor_type *type, axes_form axes)
{
    if (!s->has_form)
        return tensor_of_type(s->name, type);
    tensor t = layout_describe(s->name, type->dtype, &type->shape, axes);
    if (s->drops_axes)
        layout_drop_spatial_axes(&t);
    return t;
}

tensor pipeline_describe_output(const pipeline *p, int index)
{
    const step *s = p->outputs[index];
    sp_tensor_type type = sp_graph_value_type(p->graph, s->value);
    tensor t = step_describe(s, &type, s->axes);
    t.name = p->output_names[index];
    return t;
}

/* ---- Errors ---- */

bool step_refuse_other(api_job *job, const tensor *other, const tensor *input)
{
    return FAIL(job, SP_VALUE_ERROR, "other",
                "other has shape %s, which does not broadcast to the input's %s (%s)",
                tensor_shape_text(job, other), tensor_shape_text(job, input), input->layout);
}

const char *pipeline_label(api_job *job, const step *s)
{
    if (s->file_op)
        return text_format(job->arena, "node %.*s (%.*s)", LONGEST_LABELLED_NAME,
                           s->name ? s->name : "", LONGEST_LABELLED_OP, s->file_op);
    const char *name = s->name ? s->name : s->op;
    return name ? text_format(job->arena, "steps[%d] (%s)", s->index, name)
                : text_format(job->arena, "steps[%d]", s->index);
}

static const char *field_within(api_job *job, const step *s)
{
    const char *inner = job->error.field;
    bool is_step = !inner[0] || text_starts(text_of(inner), "steps[");
    if (s->file_op)
        return "model";
    return text_format(job->arena, "steps[%d]%s%s", s->index, is_step ? "" : ".",
                       is_step ? "" : inner);
}

static bool is_named_in_error(const api_job *job, const step *s)
{
    return s->label && text_starts(text_of(job->error.message), s->label);
}

bool pipeline_name_step_in_error(api_job *job, const step *s)
{
    if (s->index < 0 && !s->file_op) /* it is a tensor, which the error names already */
        return false;
    if (is_named_in_error(job, s))
        return FAIL(job, job->error.code, field_within(job, s), "%s", job->error.message);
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
        if (is_named_in_error(job, s))
            return pipeline_name_step_in_error(job, s);
    if (p->file_field && text_starts(text_of(job->error.message), "node "))
        return FAIL(job, job->error.code, p->file_field, "%s", job->error.message);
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
