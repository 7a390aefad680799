/* POST /v1/OP, which computes one op, and /v1/OP/padding, which reports only its shapes and
 * padding. */
#include "api/calls/compute.h"
#include "api/calls/dialect.h"
#include "api/calls/padding.h"
#include "api/calls/quantization_report.h"
#include "api/calls/setup.h"
#include "api/replies/drawing.h"
#include "api/replies/image.h"
#include "api/replies/transparency.h"
#include "api/routes/route.h"

static bool answer(api_job *job, route_input *in, api_reply *out, bool computes)
{
    call c;
    if (!route_describe_call(job, in, &c))
        return false;
    bool is_transparent = false;
    if (computes && !transparency_matters(job, &in->style, &c.input, &is_transparent))
        return false;
    if (computes && in->style.format != FORMAT_TEXT && !is_transparent)
        call_work_on_pixels(&c, format_is_image(in->style.format),
                            image_takes_bytes(&in->style, c.input.picture));
    receptive_field seen[SP_MAX_RANK];
    for (int i = 0; i < c.op.rank; i++)
        seen[i] = receptive_field_through(RECEPTIVE_FIELD_OF_INPUT, &c.op, &c.geometry, i);
    tensor tensors[] = {c.output, c.indices};
    results r = {.tensors = tensors,
                 .count = c.returns_indices ? 2 : 1,
                 .source = c.input.picture,
                 .fields = seen};
    if (computes) {
        if (!call_plan(&c))
            return false;
        if (!reply_charge_work(job, &in->style, &r))
            return false;
        if (!transparency_run_call(&c, &in->style))
            return false;
    }
    job_add_time(job, &job->decode);

    if (in->style.format != FORMAT_TEXT) {
        tensors[0] = c.output;
        tensors[1] = c.indices;
        r.padding = padding_to_json(&c);
        r.quantization = quantization_to_json(&c);
        return reply_results(job, &in->style, &r, out);
    }
    draw_call(&c, &out->body);
    return true;
}

bool answer_op(api_job *job, route_input *in, api_reply *out)
{
    return answer(job, in, out, true);
}

bool answer_padding(api_job *job, route_input *in, api_reply *out)
{
    return answer(job, in, out, false);
}
