/* POST /v1/pipeline/diagnose, which compares a network with its port, and /v1/pipeline/vectors,
 * which makes test vectors of its layers. Each is also a route of a stored model. */
#include "api/ports/answer.h"
#include "api/ports/inputs.h"
#include "api/routes/route.h"
#include "api/vectors/layers.h"

/* Leaves *stored_out NULL if the request brings its own model. */
static bool read_stored(api_job *job, const route_input *in, const pipeline **stored_out)
{
    *stored_out = in->model ? pipeline_with_weights(job, &in->model->pipeline) : NULL;
    return !in->model || *stored_out;
}

bool answer_pipeline_diagnose(api_job *job, route_input *in, api_reply *out)
{
    const field *taken = form_take(&in->fields, "tolerance");
    const field tolerance = taken ? *taken : (field){0};
    const pipeline *stored;
    network ours;
    port theirs;
    walk w;
    drift *drifts;
    verdicts v;
    if (!read_stored(job, in, &stored) || !port_read(job, stored, &in->fields, &ours, &theirs))
        return false;
    job_add_time(job, &job->decode);
    if (!walk_begin(&ours, &theirs, taken ? &tolerance : NULL, &w))
        return false;
    if (!compare_network(&w, &drifts) || !verdicts_gather(&w, drifts, &v))
        return false;
    job_add_time(job, &job->compute);

    out->found_difference = !v.matches;
    if (in->style.format == FORMAT_JSON)
        return reply_json(answer_to_json(&v), out);
    answer_write_text(&v, &out->body);
    return true;
}

bool answer_pipeline_vectors(api_job *job, route_input *in, api_reply *out)
{
    const pipeline *stored, *p;
    network n;
    suite s;
    bool drew;
    if (!suite_begin(job, in->style.format, &s))
        return false;
    if (!read_stored(job, in, &stored) || !inputs_read_model(job, stored, &in->fields, &p))
        return false;
    if (!inputs_open_network(job, p, &in->fields, NULL, NULL, &n, &drew))
        return false;
    return layers_add_cases(&n, &s) && suite_reply(&s, &in->style, out);
}
