/* /v2: the Open Inference Protocol. Also GET /v1/models, which lists the same metadata. */
#include "../codecs/inference.h"

#include "../codecs/json.h"
#include "../models/models.h"
#include "../pipeline/report.h"
#include "routes.h"

#define VERSION "1" /* of every model */

static const model *find(exchange *x, const target *t)
{
    const model *m = model_find(x, t->name);
    if (!m || !t->version.data || text_is(t->version, VERSION))
        return m;
    sp_fail(&x->error, API_NOT_FOUND, NULL, "the model %s has only version " VERSION, m->name);
    return NULL;
}

static cJSON *named(const char *name)
{
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "name", name);
    return object;
}

bool answer_server_metadata(exchange *x, const target *t)
{
    (void)t;
    cJSON *reply = named("samepad");
    json_add_string(reply, "version", SP_VERSION);
    json_add(reply, "extensions",
             cJSON_CreateStringArray(
                 (const char *const[]){"binary_tensor_data", "model_configuration"}, 2));
    return reply_json(x, reply);
}

/* Triton's configuration spells a tensor differently from the protocol's metadata. */
static cJSON *describe_tensors(exchange *x, const tensor *tensors, int count, bool as_config)
{
    cJSON *list = cJSON_CreateArray();
    for (const tensor *t = tensors; t < tensors + count; t++) {
        cJSON *object = json_add(list, NULL, named(t->name));
        json_add_string(
            object, as_config ? "data_type" : "datatype",
            text_format(x->arena, "%s%s", as_config ? "TYPE_" : "", inference_datatype(t->dtype)));
        json_add_integers(object, as_config ? "dims" : "shape", t->shape, t->rank);
    }
    return list;
}

static cJSON *describe(exchange *x, const model *m, bool as_config)
{
    cJSON *object = named(m->name);
    json_add_string(object, "platform", "samepad");
    if (as_config)
        json_add_integer(object, "max_batch_size", 0);
    else
        json_add_string(json_add(object, "versions", cJSON_CreateArray()), NULL, VERSION);
    json_add(object, as_config ? "input" : "inputs",
             describe_tensors(x, &m->pipeline.input, 1, as_config));
    json_add(object, as_config ? "output" : "outputs",
             describe_tensors(x, m->outputs, m->pipeline.output_count, as_config));
    return object;
}

bool answer_model_metadata(exchange *x, const target *t)
{
    const model *m = find(x, t);
    return m && reply_json(x, describe(x, m, false));
}

bool answer_model_config(exchange *x, const target *t)
{
    const model *m = find(x, t);
    return m && reply_json(x, describe(x, m, true));
}

bool answer_model_ready(exchange *x, const target *t)
{
    const model *m = find(x, t);
    cJSON *reply = m ? named(m->name) : NULL;
    json_add(reply, "ready", cJSON_CreateTrue());
    return m && reply_json(x, reply);
}

bool answer_models(exchange *x, const target *t)
{
    (void)t;
    cJSON *reply = cJSON_CreateObject(), *list = json_add(reply, "models", cJSON_CreateArray());
    for (const model *m = x->config->models; m; m = m->next)
        json_add(list, NULL, describe(x, m, false));
    return reply_json(x, reply);
}

/* Every model is ready, so the body's one option changes nothing. */
bool answer_repository(exchange *x, const target *t)
{
    (void)t;
    cJSON *list = cJSON_CreateArray();
    for (const model *m = x->config->models; m; m = m->next) {
        cJSON *entry = json_add(list, NULL, named(m->name));
        json_add_string(entry, "version", VERSION);
        json_add_string(entry, "state", "READY");
        json_add_string(entry, "reason", "");
    }
    return reply_json(x, list);
}

/* ---- Inference ---- */

static bool want_all(exchange *x, const model *m, inference *request)
{
    if (!allocate(x, request->outputs, m->pipeline.output_count))
        return false;
    request->output_count = m->pipeline.output_count;
    for (int i = 0; i < m->pipeline.output_count; i++)
        request->outputs[i] = (wanted_output){m->outputs[i].name, request->binary};
    return true;
}

/* Copies the results that the request wants into `chosen`. */
static bool choose(const evaluation *e, const inference *request, tensor *chosen)
{
    for (int i = 0; i < request->output_count; i++) {
        const char *name = request->outputs[i].name;
        const tensor *found = e->results, *end = found + e->p->output_count;
        while (found < end && strcmp(found->name, name) != 0)
            found++;
        if (found == end)
            return fail(e->x, SP_VALUE_ERROR, "outputs", "the model has no output \"%s\"",
                        text_excerpt(e->x->arena, text_of(name)));
        chosen[i] = *found;
    }
    return true;
}

static bool afford_reply(exchange *x, const inference *request, const tensor *chosen)
{
    double work = 0;
    for (int i = 0; i < request->output_count; i++)
        work += (double)chosen[i].count *
                (request->outputs[i].binary ? WORK_PER_BYTE_MOVED : WORK_PER_NUMBER_AS_TEXT);
    return exchange_afford(x, work);
}

/* `chosen` gets the results that the request wants. */
static bool compute(evaluation *e, const inference *request, tensor *chosen)
{
    if (!choose(e, request, chosen) || !evaluation_check_sizes(e) || !evaluation_plan(e))
        return false;
    if (!afford_reply(e->x, request, chosen) || !evaluation_run(e))
        return false;
    return choose(e, request, chosen); /* now with their data */
}

bool answer_infer(exchange *x, const target *t)
{
    const model *m = find(x, t);
    inference request;
    if (!m || !inference_read(x, &m->pipeline.input, &request))
        return false;
    if (request.output_count == 0 && !want_all(x, m, &request))
        return false;
    evaluation e;
    tensor *chosen;
    if (!evaluation_open(x, &m->pipeline, &request.input, &e) ||
        !allocate(x, chosen, request.output_count) || !compute(&e, &request, chosen))
        return false;

    cJSON *head = cJSON_CreateObject(), *padding = report_last_padding(&e);
    json_add_string(head, "model_name", m->name);
    json_add_string(head, "model_version", VERSION);
    if (request.id)
        json_add_string(head, "id", request.id);
    if (padding)
        json_add_string(json_add(head, "parameters", cJSON_CreateObject()), "padding",
                        json_print(padding));
    return inference_write(x, head, chosen, request.outputs, request.output_count);
}
