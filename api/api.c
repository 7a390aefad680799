/* Turns an HTTP request into a route's input, runs the route, and turns its reply into a response.
 */
#include "api/api.h"

#include "api/base/numbers.h"
#include "api/formats/file.h"
#include "api/http/accept.h"
#include "api/http/body.h"
#include "api/http/inflate.h"
#include "api/request/json.h"
#include "api/routes/routes.h"

#include <assert.h>
#include <math.h>

void api_init(void)
{
    json_init();
}

void api_add_header(api_response *response, const char *name, const char *value)
{
    assert(response->header_count < API_MAX_HEADERS);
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

void api_name_route(const char *path, api_response *response)
{
    route_match match = routes_find(path);
    response->route = match.route ? match.route->pattern : "unknown";
    response->op = match.op ? match.op->name : "";
}

/* ---- From the request to a route's input ---- */

static bool takes_get(const route *r)
{
    return r->kind == ROUTE_DESCRIBES;
}

static bool check_method(api_job *job, const route *r, const char *method)
{
    const char *wanted = takes_get(r) ? "GET" : "POST";
    if (strcmp(method, wanted) == 0 || (takes_get(r) && strcmp(method, "HEAD") == 0))
        return true;
    return FAIL(job, API_METHOD_NOT_ALLOWED, NULL, "%s takes %s, not %s", r->pattern, wanted,
                text_excerpt(job->arena, text_of(method)));
}

static bool read_query(api_job *job, const api_request *request, form *f)
{
    for (int i = 0; i < request->query_count; i++) {
        api_parameter given = request->query[i];
        text value = given.value.data ? given.value : text_of("true");
        if (given.name.size > 0 && !form_add_typed(job, f, given.name.data, value))
            return false;
    }
    return true;
}

static bool read_input(api_job *job, const api_request *request, route_kind kind, route_input *in)
{
    if (kind == ROUTE_DESCRIBES || kind == ROUTE_IGNORES)
        return true;
    in->body = request->body;
    in->json_length = request->inference_header;
    if (!inflate_body(job, request->content_encoding, &in->body))
        return false;
    if (kind == ROUTE_INFERS)
        return true;
    in->style.format = accept_preferred_format(request->accept, kind == ROUTE_COMPUTES);
    if (!read_query(job, request, &in->fields))
        return false;
    if (kind == ROUTE_EXPORTS && in->body.size == 0) /* it draws what it is not given */
        return form_finish(job, &in->fields);
    return body_read(job, &in->fields, in->body, request->content_type);
}

/* ---- From a route's reply to the response ---- */

static char *write_milliseconds(char *to, double seconds)
{
    return number_write(to, SP_FLOAT64, (sp_scalar){.f = fmax(round(seconds * 1e6), 1) / 1e3});
}

static const char *server_timing(const api_job *job)
{
    char timing[2 * NUMBER_TEXT_BYTES + 32];
    char *end = write_milliseconds(stpcpy(timing, "decode;dur="), job->decode);
    end = write_milliseconds(stpcpy(end, ", compute;dur="), job->compute);
    return text_copy(job->arena, text_between(timing, end));
}

static void add_size_header(api_job *job, api_response *response, const char *name, int64_t size)
{
    if (size > 0)
        api_add_header(response, name, text_format(job->arena, "%" PRId64, size));
}

static void write_response(api_job *job, const api_reply *reply, api_response *response)
{
    api_begin_response(response, job->arena);
    response->body = reply->body;
    api_add_header(response, "Content-Type", accept_media_type(reply->format));
    api_add_header(response, "Server-Timing", server_timing(job));
    if (reply->padding)
        api_add_header(response, "Samepad-Padding", reply->padding);
    if (reply->quantization)
        api_add_header(response, "Samepad-Quantization", reply->quantization);
    if (reply->dtype) {
        api_add_header(response, "Samepad-Dtype", reply->dtype);
        api_add_header(response, "Samepad-Shape", reply->shape);
    }
    add_size_header(job, response, "Samepad-Width", reply->width);
    add_size_header(job, response, "Samepad-Height", reply->height);
    add_size_header(job, response, INFERENCE_HEADER, (int64_t)reply->json_length);
}

static bool answer(api_job *job, const api_config *config, const api_request *request,
                   const route_match *match, api_response *response)
{
    route_input in;
    api_reply reply;
    if (!routes_open(job, request->path, match, config->models, &in))
        return false;
    if (!check_method(job, match->route, request->method))
        return false;
    if (!read_input(job, request, match->route->kind, &in))
        return false;
    if (!routes_answer(job, match->route, &in, &reply))
        return false;
    write_response(job, &reply, response);
    return true;
}

bool api_handle(const api_config *config, const api_request *request, api_response *response)
{
    const arena before = *request->arena;
    const route_match match = routes_find(request->path);
    api_job job;
    job_begin(&job, &config->limits, request->control, request->arena);
    json_use_arena(job.arena);
    bool answered = job_end(&job, answer(&job, config, request, &match, response));
    json_use_arena(NULL);
    if (job.stopped) {
        arena_rewind(job.arena, &before);
        return false;
    }
    if (answered)
        return true;
    api_refuse(response, &job.error);
    if (job.error.code == API_METHOD_NOT_ALLOWED)
        api_add_header(response, "Allow",
                       takes_get(match.route) ? "GET, HEAD, OPTIONS" : "POST, OPTIONS");
    return true;
}
