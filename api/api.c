#include "api.h"

#include "codecs/json.h"
#include "codecs/json_list.h"
#include "endpoints/routes.h"

void api_init(void)
{
    json_init();
}

void api_add_header(api_response *response, const char *name, const char *value)
{
    response->headers[response->header_count].name = name;
    response->headers[response->header_count++].value = value;
}

void api_begin_response(api_response *response, arena *a)
{
    response->status = 200;
    response->header_count = 0;
    response->body = (writer){.arena = a};
}

void api_set_body(api_response *response, const char *content_type, text body)
{
    api_add_header(response, "Content-Type", content_type);
    response->fixed_part = body;
    response->body = (writer){.parts = &response->fixed_part, .count = 1, .size = body.size};
}

void api_refuse(api_response *response, const sp_error *error)
{
    api_begin_response(response, NULL);
    api_set_body(response, "application/json",
                 (text){response->error_json, error_to_json(error, response->error_json)});
    response->status = error_status(error->code);
    if (response->status == 503)
        api_add_header(response, "Retry-After", "1");
}

bool api_out_of_memory(const arena *a, sp_error *error)
{
    if (a->state == ARENA_TOO_LARGE)
        return sp_fail(error, SP_TOO_LARGE, NULL,
                       "the request needs more than the %zu bytes that one may hold (--memory)",
                       pool_request_limit(a->pool));
    return sp_fail(error, API_OVERLOADED, NULL,
                   "other requests hold the memory budget of %zu bytes (--memory); try again",
                   a->pool->limit);
}

static bool may_grow(void *x)
{
    return exchange_continue(x);
}

/* A malformed list has a wrong shape, which may be the true cause of any complaint about values. */
static bool answer(exchange *x, const char **allowed_out)
{
    bool answered = routes_answer(x, allowed_out);
    bool blames_input = error_status(x->error.code) == 400 || error_status(x->error.code) == 422;
    if ((answered || blames_input) && !json_list_check_unread(x))
        return false;
    return answered;
}

bool api_handle(const api_config *config, const api_request *request, api_response *response)
{
    exchange x = {
        .config = config, .request = request, .response = response, .arena = request->arena};
    api_begin_response(response, x.arena);
    exchange_time(&x, NULL);

    const arena before = *x.arena;
    const char *allowed = NULL;
    x.arena->may_grow = may_grow;
    x.arena->context = &x;
    json_use_arena(x.arena);
    bool answered = answer(&x, &allowed);
    json_use_arena(NULL);
    x.arena->may_grow = NULL;

    if (x.stopped) {
        arena_rewind(x.arena, &before);
        return false;
    }
    /* Whatever was said after memory ran out may be only a symptom of it. */
    if (x.arena->state != ARENA_FINE)
        answered = api_out_of_memory(x.arena, &x.error);
    if (answered)
        return true;
    api_refuse(response, &x.error);
    if (x.error.code == API_METHOD_NOT_ALLOWED)
        api_add_header(response, "Allow", allowed);
    return true;
}
