/* Answers health probes, /metrics, the playground and CORS preflights, none of which reach
 * api_handle(). */
#include "server/http/probes.h"

#include "server/http/playground.h"

typedef enum subject { LIVENESS, READINESS, METRICS, PLAYGROUND } subject;

static const struct own_route {
    const char *path;
    subject subject;
    const char *body;
} own_routes[] = {
    {"/healthz", LIVENESS, "{\"status\":\"ok\"}\n"},
    {"/readyz", READINESS, "{\"status\":\"ready\"}\n"},
    {"/v2/health/live", LIVENESS, "{\"live\":true}\n"},
    {"/v2/health/ready", READINESS, "{\"live\":true,\"ready\":true}\n"},
    {"/metrics", METRICS, NULL},
};

static const struct own_route *find(const char *path)
{
    for (int i = 0; i < COUNT_OF(own_routes); i++)
        if (strcmp(path, own_routes[i].path) == 0)
            return &own_routes[i];
    static const struct own_route playground = {"/", PLAYGROUND, NULL};
    return playground_has(path) ? &playground : NULL;
}

bool probes_name(const char *path, api_response *response)
{
    const struct own_route *route = find(path);
    response->route = route ? route->path : NULL;
    response->op = "";
    return route != NULL;
}

bool probes_is_probe(const char *path)
{
    const struct own_route *route = find(path);
    return route && (route->subject == LIVENESS || route->subject == READINESS);
}

bool probes_is_public(const char *path)
{
    return probes_is_probe(path) || playground_has(path);
}

static void answer_metrics(request *r)
{
    server *s = r->server;
    writer *w = &r->response.body;
    size_t resident = 0;
    uv_resident_set_memory(&resident);
    api_add_header(&r->response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    metrics_write(&s->metrics, w);
    metrics_write_counter(w, "access_log_dropped_total", "Lines that stdout did not take.",
                          (double)s->log.dropped);
    metrics_write_gauge(w, "connections", "Open connections.", s->connections);
    metrics_write_gauge(w, "queued_requests", "Requests that wait for a worker.",
                        s->workers.waiting);
    metrics_write_gauge(w, "running_requests", "Requests that a worker is on.", s->workers.running);
    metrics_write_gauge(w, "threads", "Cores that the server computes on.",
                        (double)s->config.threads);
    metrics_write_gauge(w, "memory_used_bytes", "Held by requests in flight.",
                        (double)budget_used(&s->budget));
    metrics_write_gauge(w, "memory_budget_bytes", "The most that requests may hold.",
                        (double)s->budget.limit);
    metrics_write_gauge(w, "memory_resident_bytes", "The process's resident memory.",
                        (double)resident);
    if (r->arena.state != ARENA_OK) {
        sp_error error;
        arena_explain_failure(r->arena.budget, r->arena.state, &error);
        api_refuse(&r->response, &error);
    }
}

static void answer_preflight(api_response *response)
{
    response->status = 204;
    api_add_header(response, "Access-Control-Allow-Methods", "GET, HEAD, POST");
    /* The wildcard does not cover Authorization. */
    api_add_header(response, "Access-Control-Allow-Headers",
                   "Authorization, Content-Type, " INFERENCE_HEADER ", *");
    api_add_header(response, "Access-Control-Allow-Private-Network", "true");
    api_add_header(response, "Access-Control-Max-Age", "7200");
}

bool probes_answer(request *r)
{
    const char *method = r->api.method;
    const struct own_route *route = find(r->api.path);
    api_response *response = &r->response;
    sp_error error;
    bool preflight = strcmp(method, "OPTIONS") == 0;
    if (!route && !preflight)
        return false;

    api_begin_response(response, &r->arena);
    if (preflight) {
        answer_preflight(response);
    } else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        sp_fail(&error, API_METHOD_NOT_ALLOWED, NULL, "%s takes GET, not %.20s", route->path,
                method);
        api_refuse(response, &error);
        api_add_header(response, "Allow", "GET, HEAD, OPTIONS");
    } else if (route->subject == READINESS && r->server->draining) {
        sp_fail(&error, API_OVERLOADED, NULL, "the server is shutting down");
        api_refuse(response, &error);
    } else if (route->subject == METRICS) {
        answer_metrics(r);
    } else if (route->subject == PLAYGROUND) {
        playground_answer(r->api.path, response);
    } else {
        api_set_body(response, "application/json",
                     text_of(route->body)); /* needs no memory, so it cannot fail */
    }
    return true;
}
