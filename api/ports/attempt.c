#include "api/ports/attempt.h"

#include "api/request/json.h"

bool attempt_begin(const walk *w, overlay trial, sp_value value, const variation *how, attempt *a)
{
    const vertex *v = &w->net->vertices[value];
    *a = (attempt){w, trial, value, v, how, v->node ? *v->node : (sp_node){.kind = SP_NODE_OPAQUE}};
    a->operands = job_allocate_zeroed(w->job, (size_t)(a->node.input_count + 1) * sizeof(tensor *));
    for (int i = 0; a->operands && i < a->node.input_count; i++)
        a->operands[i] = walk_value(w, trial, a->node.inputs[i]);
    return a->operands != NULL;
}

run_status attempt_run(attempt *a)
{
    if (a->vertex->node)
        return network_run_node(a->w->net, a->value, &a->node, a->operands, &a->result);
    a->result = a->vertex->given;
    return RUN_DONE;
}

cJSON *causes_add(api_job *job, cJSON *causes, const char *name, const char *format, ...)
{
    if (!causes)
        return NULL;
    writer sentence = {.arena = job->arena};
    va_list arguments;
    va_start(arguments, format);
    writer_vprintf(&sentence, format, arguments);
    va_end(arguments);
    cJSON *entry = json_add(causes, NULL, cJSON_CreateObject());
    json_add_string(entry, "cause", name);
    json_add_string(entry, "text", writer_join(&sentence).data);
    return entry;
}

run_status attempt_compute(const walk *w, overlay trial, sp_value value, const variation *how,
                           tensor *out)
{
    attempt a;
    *out = (tensor){0};
    if (!attempt_begin(w, trial, value, how, &a))
        return RUN_FAILS;
    run_status status = how->mistake ? how->mistake->make(&a, how->variant) : attempt_run(&a);
    if (status == RUN_DONE)
        *out = a.result;
    return status;
}
