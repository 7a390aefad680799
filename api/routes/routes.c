/* Matches a path against the table of routes, and runs the route. */
#include "api/routes/routes.h"

#include "api/formats/json_list.h"
#include "api/formats/picture.h"
#include "api/layers/hints.h"
#include "api/routes/layer.h"

static const route routes[] = {
    {"/v1/{op}", ROUTE_COMPUTES, answer_op},
    {"/v1/{op}/padding", ROUTE_REPORTS, answer_padding},
    {"/v1/{op}/explain", ROUTE_REPORTS, answer_explain},
    {"/v1/{op}/translate", ROUTE_REPORTS, answer_translate},
    {"/v1/{op}/diagnose", ROUTE_REPORTS, answer_diagnose},
    {"/v1/{op}/vectors", ROUTE_EXPORTS, answer_vectors},
    {"/v1/layer/arguments", ROUTE_REPORTS, answer_layer_arguments},
    {"/v1/pipeline", ROUTE_COMPUTES, answer_pipeline},
    {"/v1/pipeline/padding", ROUTE_REPORTS, answer_pipeline_padding},
    {"/v1/pipeline/diagnose", ROUTE_REPORTS, answer_pipeline_diagnose},
    {"/v1/pipeline/vectors", ROUTE_EXPORTS, answer_pipeline_vectors},
    {"/v1/models/{model}", ROUTE_COMPUTES, answer_pipeline},
    {"/v1/models/{model}/padding", ROUTE_REPORTS, answer_pipeline_padding},
    {"/v1/models/{model}/diagnose", ROUTE_REPORTS, answer_pipeline_diagnose},
    {"/v1/models/{model}/vectors", ROUTE_EXPORTS, answer_pipeline_vectors},
    {"/v1/models", ROUTE_DESCRIBES, answer_models},
    {"/v1/ops", ROUTE_DESCRIBES, answer_ops},
    {"/v1/layers", ROUTE_DESCRIBES, answer_layers},
    {"/v2/models/{model}/infer", ROUTE_INFERS, answer_infer},
    {"/v2/models/{model}", ROUTE_DESCRIBES, answer_model_metadata},
    {"/v2/models/{model}/ready", ROUTE_DESCRIBES, answer_model_ready},
    {"/v2/models/{model}/config", ROUTE_DESCRIBES, answer_model_config},
    {"/v2/repository/index", ROUTE_IGNORES, answer_repository},
    {"/v2", ROUTE_DESCRIBES, answer_server_metadata},
    {"/v2/", ROUTE_DESCRIBES, answer_server_metadata},
    {"/openapi.json", ROUTE_DESCRIBES, answer_openapi},
};

static text segment_at(const char *path)
{
    return (text){path, strcspn(path, "/")};
}

/* Under /v2, a version may follow the variable. */
static bool matches_pattern(const char *pattern, const char *path, route_match *match)
{
    static const char versions[] = "/versions/";
    size_t fixed = strcspn(pattern, "{");
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    if (!pattern[fixed])
        return !path[fixed];
    match->name = segment_at(path + fixed);
    const char *rest = text_end(match->name);
    if (text_starts(text_of(pattern), "/v2") && text_starts(text_of(rest), versions)) {
        match->version = segment_at(rest + strlen(versions));
        rest = text_end(match->version);
    }
    return match->name.size > 0 && strcmp(strchr(pattern, '}') + 1, rest) == 0;
}

/* Without a route, the name is the part of the path that should have been an op's, if any. */
route_match routes_find(const char *path)
{
    route_match none = {.name = text_of("")};
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++) {
        route_match match = {r};
        if (!matches_pattern(r->pattern, path, &match))
            continue;
        if (!strstr(r->pattern, "{op}"))
            return match;
        match.op = op_find(match.name);
        match.is_layer = text_is(match.name, "layer");
        if (match.op || match.is_layer)
            return match;
        none.name = match.name;
    }
    return none;
}

static bool refuse_path(api_job *job, const char *path, text unknown_op)
{
    static const char *const others[] = {"layer", "pipeline", NULL};
    const char *hint = hint_for_op(job->arena, unknown_op, others);
    const char *shown = text_excerpt(job->arena, text_of(path));
    if (hint && !text_is(unknown_op, hint))
        return FAIL(job, API_NOT_FOUND, NULL, "there is no route %s; did you mean the op %s?",
                    shown, hint);
    return FAIL(job, API_NOT_FOUND, NULL,
                "there is no route %s; /v1/ops lists the ops, and /openapi.json the routes", shown);
}

bool routes_open(api_job *job, const char *path, const route_match *match, const model *models,
                 route_input *in_out)
{
    *in_out = (route_input){.op = match->op, .takes_layer = match->is_layer, .models = models};
    if (!match->route)
        return refuse_path(job, path, match->name);
    if (match->op || match->is_layer || match->name.size == 0)
        return true;
    in_out->model = model_find(job, models, match->name);
    if (!in_out->model)
        return false;
    if (match->version.data && !text_is(match->version, in_out->model->version))
        return FAIL(job, API_NOT_FOUND, NULL, "the model %s has only version %s",
                    in_out->model->name, in_out->model->version);
    return true;
}

static bool check_format(api_job *job, const route *r, format wanted)
{
    const char *name = reply_format_name(wanted);
    if (r->kind == ROUTE_REPORTS && wanted != FORMAT_JSON && wanted != FORMAT_TEXT)
        return FAIL(job, API_NOT_ACCEPTABLE, "format", "this route answers in json or text, not %s",
                    name);
    if (r->kind != ROUTE_EXPORTS && reply_format_is_for_suites_only(wanted))
        return FAIL(job, API_NOT_ACCEPTABLE, "format", "%s is a format of test vectors only", name);
    return true;
}

static bool answer(api_job *job, const route *r, route_input *in, api_reply *out)
{
    if (r->kind == ROUTE_EXPORTS)
        in->style.format = FORMAT_NPY;
    if (!picture_read_options(job, &in->fields))
        return false;
    if (!reply_read_style(job, &in->fields, &in->style))
        return false;
    if (!check_format(job, r, in->style.format))
        return false;
    *out = (api_reply){in->style.format, {.arena = job->arena}};
    return in->takes_layer ? answer_as_layer(job, r->answer, in, out) : r->answer(job, in, out);
}

bool routes_answer(api_job *job, const route *r, route_input *in, api_reply *out)
{
    bool answered = answer(job, r, in, out);
    /* A malformed list has a wrong shape, which may be the true cause of a complaint about values.
     */
    int code = job->error.code;
    bool blames_input = code == API_BAD_REQUEST || code == SP_TYPE_ERROR || code == SP_VALUE_ERROR;
    if ((answered || blames_input) && !json_list_check_unread(job))
        return false;
    return answered;
}
