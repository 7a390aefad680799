#include "api/routes/top.h"

#include "api/models/request.h"
#include "api/replies/ranking.h"
#include "api/request/arguments.h"

bool top_is_wanted(const route_input *in)
{
    const field *top = form_find(&in->fields, "top");
    if (!top || top->binary || text_starts(top->value, "[") || text_starts(top->value, "{"))
        return false;
    return in->model || (form_find(&in->fields, "model") && !form_find(&in->fields, "steps"));
}

static bool check_style(api_job *job, const route_input *in)
{
    if (form_find(&in->fields, "outputs"))
        return FAIL(job, SP_VALUE_ERROR, "outputs",
                    "top takes the place of the outputs; keep top or outputs");
    if (in->style.format != FORMAT_JSON && in->style.format != FORMAT_TEXT)
        return FAIL(job, API_NOT_ACCEPTABLE, "format", "top is answered in json or text, not %s",
                    reply_format_name(in->style.format));
    return true;
}

bool answer_top(api_job *job, route_input *in, api_reply *out)
{
    int64_t count = 0;
    evaluation e;
    ranking r;
    if (!read_integer(job, form_take(&in->fields, "top"), &count) || !check_style(job, in))
        return false;
    if (!request_read_pipeline(job, in->model ? &in->model->pipeline : NULL, &in->fields, &e))
        return false;
    if (!request_check_inputs(&e) || !ranking_open(&e, 0, "top", count, &r))
        return false;
    if (!evaluation_check_sizes(&e) || !evaluation_plan(&e))
        return false;
    if (!evaluation_run(&e) || !ranking_find(&e, &r))
        return false;
    return ranking_write(job, &r, out);
}
