/* POST /v1/pipeline and /v1/models/NAME, each also with /padding */
#include "../codecs/drawing.h"
#include "../codecs/json_tensor.h"
#include "../models/models.h"
#include "../pipeline/report.h"
#include "routes.h"

static bool open_model(exchange *x, const model *m, const form *f, evaluation *e)
{
    const field *given = form_find(f, "input");
    tensor input;
    if (!form_allow(x, f, m->name, (const char *const[]){"input", NULL}))
        return false;
    if (!given)
        return fail(x, SP_VALUE_ERROR, "input", "the model needs an input");
    return json_tensor_read(x, given, &input) && evaluation_open(x, &m->pipeline, &input, e);
}

static bool open_pipeline(exchange *x, form *f, pipeline *p, evaluation *e)
{
    return pipeline_read(x, f, NULL, p) && evaluation_open(x, p, &p->input, e);
}

/* `uncompiled` is the pipeline if it came with the request, and NULL for a stored model. */
static bool compute(evaluation *e, pipeline *uncompiled, const reply_style *style, const results *r)
{
    if (!evaluation_check_sizes(e))
        return false;
    if (uncompiled && !pipeline_compile(e->x, uncompiled))
        return false;
    return evaluation_plan(e) && reply_afford(e->x, style, r) && evaluation_run(e);
}

static bool answer(exchange *x, const target *t, bool computes)
{
    const model *m = t->name.size ? model_find(x, t->name) : NULL;
    if (t->name.size && !m)
        return false;
    form f;
    reply_style style;
    if (!form_read(x, &f) ||
        !reply_read_style(x, &f, computes ? REPLY_TENSORS : REPLY_REPORT, &style))
        return false;
    pipeline own;
    evaluation e;
    if (m ? !open_model(x, m, &f, &e) : !open_pipeline(x, &f, &own, &e))
        return false;
    results r = {.tensors = e.results,
                 .count = e.p->output_count,
                 .group = "outputs",
                 .source = e.input.picture,
                 .fields = evaluation_outcome(&e, e.p->outputs[0])->field};
    if (computes && !compute(&e, m ? NULL : &own, &style, &r))
        return false;
    exchange_time(x, &x->decode);

    if (style.format != FORMAT_TEXT) {
        r.padding = report_last_padding(&e);
        r.steps = style.format == FORMAT_JSON ? report_steps(&e) : NULL;
        return reply_results(x, &style, &r);
    }
    reply_begin(x, FORMAT_TEXT);
    report_draw_steps(&e, &x->response->body);
    for (int i = 0; i < r.count && computes; i++)
        draw_tensor(x, &r.tensors[i]);
    return true;
}

bool answer_pipeline(exchange *x, const target *t)
{
    return answer(x, t, true);
}

bool answer_pipeline_padding(exchange *x, const target *t)
{
    return answer(x, t, false);
}
