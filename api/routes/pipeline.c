/* POST /v1/pipeline and /v1/models/NAME, which run a pipeline or a stored model. With /padding,
 * each reports only shapes and padding. */
#include "api/formats/json_tensor.h"
#include "api/models/definition.h"
#include "api/models/models.h"
#include "api/models/report.h"
#include "api/replies/drawing.h"
#include "api/routes/route.h"

static bool open_model(api_job *job, const model *m, const form *f, evaluation *e)
{
    const field *given = form_find(f, "input");
    tensor input;
    if (!form_check_names(job, f, m->name, (const char *const[]){"input", NULL}))
        return false;
    if (!given)
        return FAIL(job, SP_VALUE_ERROR, "input", "the model needs an input");
    if (!json_tensor_read(job, given, &input))
        return false;
    return evaluation_open(job, &m->pipeline, &input, e);
}

static bool open_pipeline(api_job *job, route_input *in, pipeline *p, evaluation *e)
{
    bool read = in->layer ? pipeline_read_layer(job, &in->fields, in->layer, p)
                          : pipeline_read(job, &in->fields, NULL, p);
    return read && evaluation_open(job, p, &p->input, e);
}

/* `uncompiled` is the pipeline if it came with the request, and NULL for a stored model. */
static bool compute(evaluation *e, pipeline *uncompiled, const reply_style *style, const results *r)
{
    if (!evaluation_check_sizes(e))
        return false;
    if (uncompiled && !pipeline_compile(e->job, uncompiled))
        return false;
    if (!evaluation_plan(e))
        return false;
    if (!reply_charge_work(e->job, style, r))
        return false;
    return evaluation_run(e);
}

static bool answer(api_job *job, route_input *in, api_reply *out, bool computes)
{
    const model *m = in->model;
    pipeline own;
    evaluation e;
    bool opened = m ? open_model(job, m, &in->fields, &e) : open_pipeline(job, in, &own, &e);
    if (!opened)
        return false;
    results r = {.tensors = e.results,
                 .count = e.p->output_count,
                 .group = "outputs",
                 .source = e.input.picture,
                 .fields = evaluation_outcome(&e, e.p->outputs[0])->field};
    if (computes && !compute(&e, m ? NULL : &own, &in->style, &r))
        return false;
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
    return answer(job, in, out, true);
}

bool answer_pipeline_padding(api_job *job, route_input *in, api_reply *out)
{
    return answer(job, in, out, false);
}
