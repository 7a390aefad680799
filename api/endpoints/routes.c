#include "routes.h"

#include "../spelling.h"

/* A pattern may have one variable, in braces. */
static const struct route {
    const char *method, *pattern;
    endpoint *answer;
} routes[] = {
    {"POST", "/v1/{op}", answer_op},
    {"POST", "/v1/{op}/padding", answer_padding},
    {"POST", "/v1/{op}/explain", answer_explain},
    {"POST", "/v1/{op}/translate", answer_translate},
    {"POST", "/v1/{op}/diagnose", answer_diagnose},
    {"POST", "/v1/pipeline", answer_pipeline},
    {"POST", "/v1/pipeline/padding", answer_pipeline_padding},
    {"POST", "/v1/models/{model}", answer_pipeline},
    {"POST", "/v1/models/{model}/padding", answer_pipeline_padding},
    {"GET", "/v1/models", answer_models},
    {"GET", "/v1/ops", answer_ops},
    {"POST", "/v2/models/{model}/infer", answer_infer},
    {"GET", "/v2/models/{model}", answer_model_metadata},
    {"GET", "/v2/models/{model}/ready", answer_model_ready},
    {"GET", "/v2/models/{model}/config", answer_model_config},
    {"POST", "/v2/repository/index", answer_repository},
    {"GET", "/v2", answer_server_metadata},
    {"GET", "/v2/", answer_server_metadata},
    {"GET", "/openapi.json", answer_openapi},
};

static text segment_at(const char *path)
{
    return (text){path, strcspn(path, "/")};
}

/* Under /v2, a version may follow the variable. */
static bool fits(const char *pattern, const char *path, target *t)
{
    static const char versions[] = "/versions/";
    size_t fixed = strcspn(pattern, "{");
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    if (!pattern[fixed])
        return !path[fixed];
    const char *rest = text_end(t->name = segment_at(path + fixed));
    if (text_starts(text_of(pattern), "/v2") && text_starts(text_of(rest), versions))
        rest = text_end(t->version = segment_at(rest + strlen(versions)));
    return t->name.size > 0 && strcmp(strchr(pattern, '}') + 1, rest) == 0;
}

/* Without a route, *unknown_op is the part of the path that should have named an op, if any. */
static const struct route *find_route(const char *path, target *t, text *unknown_op)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        *t = (target){0};
        if (!fits(route->pattern, path, t))
            continue;
        if (!strstr(route->pattern, "{op}") || (t->op = op_find(t->name)))
            return route;
        *unknown_op = t->name;
    }
    return NULL;
}

void api_name_route(const char *path, api_response *response)
{
    target t;
    const struct route *route = find_route(path, &t, &(text){0});
    response->route = route ? route->pattern : "unknown";
    response->op = route && t.op ? t.op->name : "";
}

static bool refuse_path(exchange *x, text unknown_op)
{
    spelling guess = {.typed = unknown_op};
    for (const op_info *op = ops; op->name; op++)
        spelling_offer(&guess, op->name);
    const char *path = text_excerpt(x->arena, text_of(x->request->path));
    if (guess.nearest)
        return fail(x, API_NOT_FOUND, NULL, "there is no route %s; did you mean the op %s?", path,
                    guess.nearest);
    return fail(x, API_NOT_FOUND, NULL,
                "there is no route %s; /v1/ops lists the ops, and /openapi.json the routes", path);
}

bool routes_answer(exchange *x, const char **allowed_out)
{
    const char *method = x->request->method;
    text unknown_op = text_of("");
    target t;
    const struct route *route = find_route(x->request->path, &t, &unknown_op);
    if (!route)
        return refuse_path(x, unknown_op);
    bool reads = strcmp(route->method, "GET") == 0;
    if (strcmp(method, route->method) == 0 || (reads && strcmp(method, "HEAD") == 0))
        return route->answer(x, &t);
    *allowed_out = reads ? "GET, HEAD, OPTIONS" : "POST, OPTIONS";
    return fail(x, API_METHOD_NOT_ALLOWED, NULL, "%s takes %s, not %s", route->pattern,
                route->method, text_excerpt(x->arena, text_of(method)));
}
