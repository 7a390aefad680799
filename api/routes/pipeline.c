/* POST /v1/pipeline and /v1/models/NAME, which run steps, a model file or a stored model. With
 * /padding, each reports only shapes and padding. */
#include "api/models/definition.h"
#include "api/models/pads.h"
#include "api/models/report.h"
#include "api/models/request.h"
#include "api/replies/drawing.h"
#include "api/replies/transparency.h"
#include "api/routes/route.h"
#include "api/routes/top.h"

static bool open_evaluation(api_job *job, route_input *in, evaluation *e)
{
    pipeline *p;
    if (!in->layer)
        return request_read_pipeline(job, in->model ? &in->model->pipeline : NULL, &in->fields, e);
    if (!ALLOCATE(job, p, 1) || !pipeline_read_layer(job, &in->fields, in->layer, p))
        return false;
    return evaluation_open(job, p, p->inputs, e);
}

static bool compute(evaluation *e, const reply_style *style, const results *r)
{
    if (!request_check_inputs(e) || !evaluation_check_sizes(e))
        return false;
    if (!evaluation_plan(e))
        return false;
    if (format_is_image(style->format) && !r->tensors[0].layout)
        return FAIL(e->job, API_NOT_ACCEPTABLE, "format",
                    "an image has 2 spatial axes, but the output is %s; ask for npy",
                    tensor_shape_text(e->job, r->tensors));
    if (!reply_charge_work(e->job, style, r))
        return false;
    return transparency_run_evaluation(e, style);
}

static bool answer(api_job *job, route_input *in, api_reply *out, bool computes)
{
    evaluation e;
    if (!open_evaluation(job, in, &e))
        return false;
    results r = {.tensors = e.results,
                 .count = e.result_count,
                 .group = "outputs",
                 .source = e.inputs[0].picture,
                 .fields = evaluation_outcome(&e, e.wanted[0])->field};
    if (computes && !compute(&e, &in->style, &r))
        return false;
    pads_report_distant(&e);
    job_add_time(job, &job->decode);

    if (in->style.format != FORMAT_TEXT) {
        r.padding = report_last_padding(&e);
        r.steps = in->style.format == FORMAT_JSON ? report_steps(&e) : NULL;
        return reply_results(job, &in->style, &r, out);
    }
    report_draw_steps(&e, &out->body);
    for (int i = 0; i < r.count && computes; i++)
        draw_tensor(job, &r.tensors[i], &out->body);
    return true;
}

bool answer_pipeline(api_job *job, route_input *in, api_reply *out)
{
    if (top_is_wanted(in))
        return answer_top(job, in, out);
    return answer(job, in, out, true);
}

bool answer_pipeline_padding(api_job *job, route_input *in, api_reply *out)
{
    return answer(job, in, out, false);
}
