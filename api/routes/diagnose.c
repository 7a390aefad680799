/* POST /v1/OP/diagnose, which finds the mistake that explains a candidate's output. */
#include "api/calls/dialect.h"
#include "api/diagnosis/diagnosis.h"
#include "api/request/arguments.h"
#include "api/request/json.h"
#include "api/routes/route.h"

static bool reply_in_json(const diagnosis *d, bool has_map, api_reply *out)
{
    cJSON *reply = diagnosis_to_json(d);
    if (has_map && !json_add(reply, "map", diagnosis_map_to_json(d)))
        return false;
    return reply_json(reply, out) && !d->inquiry.failed;
}

bool answer_diagnose(api_job *job, route_input *in, api_reply *out)
{
    call c;
    diagnosis d;
    const field *values = form_take(&in->fields, "candidate"),
                *tolerance = form_take(&in->fields, "tolerance");
    bool has_map = false;
    if (!read_flag(job, form_take(&in->fields, "map"), &has_map))
        return false;
    if (!route_describe_call(job, in, &c))
        return false;
    if (!diagnosis_open(&c, values, tolerance, &d))
        return false;
    job_add_time(job, &job->decode);
    if (!diagnosis_run(&d))
        return false;
    job_add_time(job, &job->compute);

    out->found_difference = !d.found.matches;
    if (in->style.format == FORMAT_JSON)
        return reply_in_json(&d, has_map, out);
    diagnosis_write_text(&d, &out->body);
    return !d.inquiry.failed;
}
