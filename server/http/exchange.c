/* Takes one request through its stages: admission, the body, the work, the reply and the log. */
#include "server/http/exchange.h"

#include "server/http/access_log.h"
#include "server/http/admission.h"
#include "server/http/connection.h"
#include "server/http/head.h"
#include "server/http/probes.h"
#include "server/http/response.h"
#include "server/http/work.h"

enum { STATUS_CLIENT_LEFT = 499 }; /* nginx's; only counted, never sent */

static enum MHD_Result respond(request *r)
{
    r->stage = REQUEST_SENDING;
    connection_restart_timeout(r->connection);
    return response_queue(r);
}

/* ---- Headers and body ---- */

static enum MHD_Result begin(connection *c, const char *method, const char *target)
{
    request *r = &c->request;
    server *s = c->loop->server;

    r->stage = REQUEST_RECEIVING;
    r->connection = c;
    r->server = s;
    r->http = c->http;
    const char *host = request_header(r, "Host");
    r->host = text_of(host ? host : "");
    const char *path = head_split_target(target, &r->host);
    r->api =
        (api_request){.method = method, .path = path, .arena = &r->arena, .control.context = r};
    r->response.status = STATUS_CLIENT_LEFT;
    if (!probes_name(path, &r->response))
        api_name_route(path, &r->response);
    r->origin = NULL;
    r->refused = false;
    r->client_left = false;
    r->body = (request_body){0};
    r->received = 0;
    r->started = clock_now();
    r->owed = !s->draining;
    s->owed += r->owed;
    connection_restart_timeout(c);
    if (s->config.access_log)
        access_log_begin(r);

    sp_error error;
    if (admission_check(r, &error))
        return MHD_YES;
    request_refuse(r, &error);
    if (error.code == API_HEADERS_TOO_LARGE && connection_refuse(c, &error))
        return MHD_NO;
    /* Answering now closes the connection, which is worth it only to be spared a body. */
    c->unread = r->body.declared != 0;
    return c->unread ? respond(r) : MHD_YES;
}

/* No reply can be queued in the middle of a body, so a refusal here waits for its end. */
static void receive(request *r, const char *data, size_t size)
{
    sp_error error;
    if (r->refused)
        return;
    connection_progress(r->connection, size);
    r->received += size;
    if (!admission_check_size(r, (int64_t)r->received, &error))
        request_refuse(r, &error);
    else if (!body_append(&r->body, &r->arena, data, size))
        request_refuse_for_memory(r, r->arena.state);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    api_request *api = context;
    ((api_parameter *)api->query)[api->query_count++] =
        (api_parameter){{name, name_size}, {value, value_size}};
    return MHD_YES;
}

static void collect_query_and_headers(request *r)
{
    struct MHD_Connection *http = r->http;
    int count = MHD_get_connection_values_n(http, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (count > 0)
        r->api.query = arena_alloc(&r->arena, (size_t)count * sizeof(api_parameter));
    if (r->api.query)
        MHD_get_connection_values_n(http, MHD_GET_ARGUMENT_KIND, add_parameter, &r->api);
    r->api.content_type = request_header(r, "Content-Type");
    r->api.content_encoding = request_header(r, "Content-Encoding");
    r->api.accept = request_header(r, "Accept");
    r->api.inference_header = request_header(r, INFERENCE_HEADER);
}

static enum MHD_Result dispatch(request *r)
{
    if (r->refused || probes_answer(r))
        return respond(r);
    collect_query_and_headers(r);
    return work_begin(r) ? respond(r) : MHD_YES;
}

/* ---- The daemon's callbacks ---- */

static connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The first line of a request has come, so the connection is no longer idle. */
void *exchange_on_target(void *context, const char *target, struct MHD_Connection *http)
{
    (void)context;
    connection *c = connection_of(http);
    sp_error error;
    if (!c)
        return NULL;
    if (c->is_idle)
        connection_restart_timeout(c);
    if (target && !head_check_target(strlen(target), &error))
        connection_refuse(c, &error);
    return NULL;
}

enum MHD_Result exchange_on_data(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **slot)
{
    (void)context, (void)version;
    request *r = *slot;
    if (!r) {
        connection *c = connection_of(http);
        if (!c || c->is_refused)
            return MHD_NO;
        *slot = &c->request;
        return begin(c, method, path);
    }
    if (*size > 0) {
        receive(r, data, *size);
        *size = 0;
        return MHD_YES;
    }
    if (r->stage == REQUEST_RECEIVING)
        return dispatch(r);
    return r->stage == REQUEST_WORKED ? respond(r) : MHD_YES;
}

void exchange_on_end(void *context, struct MHD_Connection *http, void **slot,
                     enum MHD_RequestTerminationCode why)
{
    (void)context, (void)http;
    request *r = *slot;
    if (!r)
        return;
    *slot = NULL;
    server *s = r->server;
    bool delivered = why == MHD_REQUEST_TERMINATED_COMPLETED_OK && r->stage == REQUEST_SENDING;
    delivered = (delivered && !r->client_left) || r->connection->is_refused;
    observation o = {.route = r->response.route,
                     .op = r->response.op,
                     .status = delivered ? r->response.status : STATUS_CLIENT_LEFT,
                     .seconds = clock_now() - r->started,
                     .bytes_in = r->received,
                     .bytes_out = delivered ? r->response.body.size : 0};
    metrics_observe(&s->metrics, &o);
    if (s->config.access_log)
        access_log_write(r, &o);
    arena_clear(&r->arena);
    s->owed -= r->owed;
    r->stage = REQUEST_NONE;
    connection_begin_idle(r->connection);
}
