/* POST /v1/layer and its sub-routes, and GET /v1/layers */
#include "api/routes/layer.h"

#include "api/calls/layout.h"
#include "api/formats/json_tensor.h"
#include "api/frameworks/frameworks.h"
#include "api/layers/layer.h"
#include "api/request/json.h"

/* A tensor may come under the name that the line has for it. */
static void adopt_tensors(const layer *l, form *fields)
{
    field *found[MOST_LAYER_TENSORS] = {0};
    for (int i = 0; i < l->tensor_count; i++)
        if (!form_find(fields, l->tensors[i].argument))
            found[i] = (field *)form_find(fields, l->tensors[i].name);
    for (int i = 0; i < l->tensor_count; i++)
        if (found[i])
            found[i]->name = l->tensors[i].argument;
}

static bool find_input_rank(api_job *job, const layer *l, const form *fields, int *rank_out)
{
    *rank_out = l->callable.rank;
    if (*rank_out && strchr(l->expansion.op, '#')) /* The op checks the input's rank. */
        return true;
    const field *given = form_find(fields, "input");
    const field *layout = form_find(&l->expansion.arguments, "data_format");
    tensor input;
    if (*rank_out && (!given || (given->members && !form_find(given->members, "shape"))))
        return true; /* A suite draws the shape, and any other route asks for it. */
    if (!given)
        return FAIL(job, SP_VALUE_ERROR, "input", "%s needs an input", l->source.callee);
    if (!json_tensor_read(job, given, &input))
        return false;
    layout = layout ? layout : form_find(fields, "data_format");
    if (!layout_guess_rank(job, &input, layout, rank_out))
        return false;
    if (!l->callable.rank || l->callable.rank == *rank_out)
        return true;
    return FAIL(job, SP_VALUE_ERROR, "input",
                "%s needs an input with %d spatial axes, got shape %s", l->source.callee,
                l->callable.rank, tensor_shape_text(job, &input));
}

static bool read_layer(api_job *job, route_input *in)
{
    const dialect *stated = NULL;
    if (!dialect_read(job, form_take(&in->fields, "dialect"), &stated))
        return false;
    const field *given = form_take(&in->fields, "layer");
    if (!given)
        return FAIL(job, SP_VALUE_ERROR, "layer",
                    "layer needs a line of code as the argument layer, such as nn.MaxPool2d(2)");
    field line = *given;
    if (!ALLOCATE(job, in->layer, 1) || !layer_read(job, &line, stated, &in->fields, in->layer))
        return false;
    adopt_tensors(in->layer, &in->fields);
    return true;
}

static bool has_route(arena *a, const layer *l)
{
    int any_rank = l->callable.rank ? l->callable.rank : SP_MAX_RANK;
    return op_find(text_of(with_rank(a, text_of(l->expansion.op), any_rank))) != NULL;
}

static bool answer_as_op(api_job *job, route_function *answer, route_input *in, api_reply *out)
{
    layer *l = in->layer;
    int rank;
    if (!find_input_rank(job, l, &in->fields, &rank) || !layer_expand(l, rank, &in->fields))
        return false;
    in->op = op_find(text_of(l->expansion.op));
    return in->op && layer_check_bias(l, &in->fields) && answer(job, in, out);
}

/* Padding, activations and batch norm are steps of a pipeline, and have no routes of their own. */
static bool answer_as_step(api_job *job, route_function *answer, route_input *in, api_reply *out)
{
    if (answer != answer_op && answer != answer_padding)
        return FAIL(job, SP_VALUE_ERROR, "layer",
                    "%s has no window, so samepad can only run it and report its padding",
                    in->layer->source.callee);
    if ((answer == answer_op ? answer_pipeline : answer_pipeline_padding)(job, in, out))
        return true;
    return pipeline_withdraw_blame(job);
}

/* Puts members before those of the JSON object that `body` holds. */
static void prepend_members(writer *body, const cJSON *members)
{
    writer whole = {.arena = body->arena};
    json_write_open(&whole, members);
    writer_puts(&whole, ",");
    for (int i = 0; i < body->count; i++) {
        text part = body->parts[i];
        writer_borrow(&whole, text_between(part.data + (i == 0), text_end(part)));
    }
    *body = whole;
}

static void add_reading(const layer *l, api_reply *out)
{
    const char *note = l->expansion.note;
    if (out->format == FORMAT_TEXT && note)
        writer_printf(&out->body, "\n%s\n", note);
    if (out->format != FORMAT_JSON)
        return;
    cJSON *members = cJSON_CreateObject();
    json_add_string(members, "op", l->expansion.op);
    json_add_string(members, "dialect", l->dialect->name);
    if (note)
        json_add_string(members, "note", note);
    prepend_members(&out->body, members);
}

bool answer_as_layer(api_job *job, route_function *answer, route_input *in, api_reply *out)
{
    if (!read_layer(job, in))
        return false;
    bool answered = has_route(job->arena, in->layer) ? answer_as_op(job, answer, in, out)
                                                     : answer_as_step(job, answer, in, out);
    if (answered)
        add_reading(in->layer, out);
    return answered;
}

/* A function that takes any rank is read as 2-D. */
bool answer_layer_arguments(api_job *job, route_input *in, api_reply *out)
{
    if (!read_layer(job, in))
        return false;
    layer *l = in->layer;
    if (!form_check_names(job, &in->fields, "this route", (const char *const[]){NULL}))
        return false;
    if (!layer_expand(l, l->callable.rank ? l->callable.rank : 2, &in->fields))
        return false;
    cJSON *reply = cJSON_CreateObject();
    json_add(reply, "has_bias", cJSON_CreateBool(l->has_bias));
    cJSON *arguments = json_add(reply, "arguments", cJSON_CreateObject());
    for (const field *f = in->fields.fields; f < in->fields.fields + in->fields.count; f++)
        if (!f->binary)
            json_add(arguments, f->name, cJSON_CreateRaw(text_copy(job->arena, f->value)));
    reply_json(reply, out);
    add_reading(l, out);
    return true;
}

bool answer_layers(api_job *job, route_input *in, api_reply *out)
{
    (void)in;
    cJSON *reply = cJSON_CreateObject();
    json_add(reply, "layers", callables_to_json(job->arena));
    return reply_json(reply, out);
}
