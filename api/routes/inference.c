/* /v2: the Open Inference Protocol. Also GET /v1/models, which lists the same metadata. */
#include "api/replies/inference.h"

#include "api/models/models.h"
#include "api/models/pads.h"
#include "api/models/report.h"
#include "api/request/json.h"
#include "api/routes/route.h"

static cJSON *named(const char *name)
{
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "name", name);
    return object;
}

bool answer_server_metadata(api_job *job, route_input *in, api_reply *out)
{
    static const char *const extensions[] = {"binary_tensor_data", "classification",
                                             "model_configuration"};
    (void)job, (void)in;
    cJSON *reply = named("samepad");
    json_add_string(reply, "version", SP_VERSION);
    json_add(reply, "extensions", cJSON_CreateStringArray(extensions, COUNT_OF(extensions)));
    return reply_json(reply, out);
}

/* Triton's configuration spells a tensor differently from the protocol's metadata. */
static cJSON *describe_tensors(api_job *job, const tensor *tensors, int count, bool as_config)
{
    cJSON *list = cJSON_CreateArray();
    for (const tensor *t = tensors; t < tensors + count; t++) {
        cJSON *object = json_add(list, NULL, named(t->name));
        json_add_string(object, as_config ? "data_type" : "datatype",
                        text_format(job->arena, "%s%s", as_config ? "TYPE_" : "",
                                    inference_datatype(t->dtype)));
        json_add_integers(object, as_config ? "dims" : "shape", t->shape, t->rank);
    }
    return list;
}

static cJSON *describe(api_job *job, const model *m, bool as_config)
{
    cJSON *object = named(m->name);
    json_add_string(object, "platform", "samepad");
    if (as_config)
        json_add_integer(object, "max_batch_size", 0);
    else
        json_add_string(json_add(object, "versions", cJSON_CreateArray()), NULL, m->version);
    json_add(object, as_config ? "input" : "inputs",
             describe_tensors(job, m->pipeline.inputs, m->pipeline.input_count, as_config));
    json_add(object, as_config ? "output" : "outputs",
             describe_tensors(job, m->outputs, m->pipeline.output_count, as_config));
    return object;
}

bool answer_model_metadata(api_job *job, route_input *in, api_reply *out)
{
    return reply_json(describe(job, in->model, false), out);
}

bool answer_model_config(api_job *job, route_input *in, api_reply *out)
{
    return reply_json(describe(job, in->model, true), out);
}

bool answer_model_ready(api_job *job, route_input *in, api_reply *out)
{
    (void)job;
    cJSON *reply = named(in->model->name);
    json_add(reply, "ready", cJSON_CreateTrue());
    return reply_json(reply, out);
}

bool answer_models(api_job *job, route_input *in, api_reply *out)
{
    cJSON *reply = cJSON_CreateObject(), *list = json_add(reply, "models", cJSON_CreateArray());
    for (const model *m = in->models; m; m = m->next)
        if (!m->fault)
            json_add(list, NULL, describe(job, m, false));
    return reply_json(reply, out);
}

/* The body is not read, so every model is listed with its state. */
bool answer_repository(api_job *job, route_input *in, api_reply *out)
{
    (void)job;
    cJSON *list = cJSON_CreateArray();
    for (const model *m = in->models; m; m = m->next) {
        cJSON *entry = json_add(list, NULL, named(m->name));
        json_add_string(entry, "version", m->version);
        json_add_string(entry, "state", m->fault ? "UNAVAILABLE" : "READY");
        json_add_string(entry, "reason", m->fault ? m->fault : "");
    }
    return reply_json(list, out);
}

/* ---- Inference ---- */

static bool want_all(api_job *job, const model *m, inference *request)
{
    if (!ALLOCATE(job, request->outputs, m->pipeline.output_count))
        return false;
    request->output_count = m->pipeline.output_count;
    for (int i = 0; i < m->pipeline.output_count; i++)
        request->outputs[i] = (wanted_output){m->outputs[i].name, request->binary};
    return true;
}

static bool choose(const evaluation *e, const wanted_output *wanted, inference_output *chosen)
{
    int place = 0;
    while (place < e->result_count && strcmp(e->results[place].name, wanted->name) != 0)
        place++;
    if (place == e->result_count)
        return FAIL(e->job, SP_VALUE_ERROR, "outputs", "the model has no output \"%s\"",
                    text_excerpt(e->job->arena, text_of(wanted->name)));
    *chosen = (inference_output){&e->results[place], .is_binary = wanted->binary};
    if (wanted->classes != 0)
        return ranking_open(e, place, "classification", wanted->classes, &chosen->classes);
    return true;
}

static bool charge_reply(api_job *job, const inference_output *chosen, int count)
{
    double work = 0;
    for (const inference_output *output = chosen; output < chosen + count; output++)
        if (output->classes.count == 0)
            work += (double)output->values->count *
                    (output->is_binary ? WORK_PER_BYTE_MOVED : WORK_PER_NUMBER_AS_TEXT);
    return job_charge_work(job, work);
}

/* `chosen` gets the outputs that the request wants. */
static bool compute(evaluation *e, const inference *request, inference_output *chosen)
{
    for (int i = 0; i < request->output_count; i++)
        if (!choose(e, &request->outputs[i], &chosen[i]))
            return false;
    if (!evaluation_check_sizes(e) || !evaluation_plan(e))
        return false;
    if (!charge_reply(e->job, chosen, request->output_count))
        return false;
    if (!evaluation_run(e))
        return false;
    for (int i = 0; i < request->output_count; i++)
        if (chosen[i].classes.count > 0 && !ranking_find(e, &chosen[i].classes))
            return false;
    return true;
}

bool answer_infer(api_job *job, route_input *in, api_reply *out)
{
    const model *m = in->model;
    const pipeline *p = &m->pipeline;
    inference request;
    if (!inference_read(job, in->body, in->json_length, p->inputs, p->input_count, &request))
        return false;
    if (request.output_count == 0 && !want_all(job, m, &request))
        return false;
    evaluation e;
    inference_output *chosen;
    if (!evaluation_open(job, p, request.inputs, &e))
        return false;
    if (!ALLOCATE(job, chosen, request.output_count))
        return false;
    if (!compute(&e, &request, chosen))
        return false;

    pads_report_distant(&e);
    cJSON *head = cJSON_CreateObject(), *padding = report_last_padding(&e);
    json_add_string(head, "model_name", m->name);
    json_add_string(head, "model_version", m->version);
    if (request.id)
        json_add_string(head, "id", request.id);
    if (padding)
        json_add_string(json_add(head, "parameters", cJSON_CreateObject()), "padding",
                        json_print(padding));
    return inference_write(job, head, chosen, request.output_count, out);
}
