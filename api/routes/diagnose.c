/* POST /v1/OP/diagnose, which finds the mistake that explains a candidate's output. */
#include "api/calls/dialect.h"
#include "api/diagnosis/diagnosis.h"
#include "api/routes/route.h"

bool answer_diagnose(api_job *job, route_input *in, api_reply *out)
{
    call c;
    diagnosis d;
    const field *values = form_take(&in->fields, "candidate"),
                *tolerance = form_take(&in->fields, "tolerance");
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
        return reply_json(diagnosis_to_json(&d), out) && !d.inquiry.failed;
    diagnosis_write_text(&d, &out->body);
    return !d.inquiry.failed;
}
