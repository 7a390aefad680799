/* POST /v1/pipeline and /v1/models/NAME, each also with /padding */
#include "../codecs/drawing.h"
#include "../models/models.h"
#include "routes.h"

static bool read_model(exchange *x, const model *m, form *f, pipeline *p)
{
    return form_allow(x, f, m->name, (const char *const[]){"input", NULL}) &&
           model_open(x, m, form_find(f, "input"), p);
}

static bool answer(exchange *x, const target *t, bool computes)
{
    const model *m = t->name.size ? model_find(x, t->name) : NULL;
    form f;
    reply_style style;
    pipeline p;
    if ((t->name.size && !m) || (m && computes && !exchange_expect(x, m->work)) ||
        !form_read(x, &f) ||
        !reply_read_style(x, &f, computes ? REPLY_TENSORS : REPLY_REPORT, &style) ||
        !(m ? read_model(x, m, &f, &p) : pipeline_read(x, &f, &p)))
        return false;
    results r = {.tensors = pipeline_results(&p),
                 .count = p.output_count,
                 .group = "outputs",
                 .source = p.nodes[0].given->picture,
                 .reach = p.outputs[0]->reach};
    if (!r.tensors || (computes && (!pipeline_plan(&p, m ? m->lenders : NULL, NULL) ||
                                    !reply_afford(x, &style, &r) || !pipeline_run(&p) ||
                                    !(r.tensors = pipeline_results(&p)))))
        return false;
    exchange_time(x, &x->decode);

    if (style.format != FORMAT_TEXT) {
        r.padding = pipeline_padding(&p);
        r.steps = style.format == FORMAT_JSON ? pipeline_steps_to_json(&p) : NULL;
        return reply_results(x, &style, &r);
    }
    reply_begin(x, FORMAT_TEXT);
    pipeline_draw_steps(&p);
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
