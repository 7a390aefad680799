#include "request.h"

#include "access_log.h"
#include "admission.h"
#include "connection.h"
#include "probes.h"
#include "response.h"

enum { STATUS_CLIENT_LEFT = 499 }; /* nginx's; only counted, never sent */

#define MOST_WORK_ON_LOOP 5e7
#define MOST_SECONDS_ON_LOOP 0.002

server *request_server(const request *r)
{
    return r->connection->loop->server;
}

const char *request_header(const request *r, const char *name)
{
    return MHD_lookup_connection_value(r->connection->http, MHD_HEADER_KIND, name);
}

static void refuse(request *r, const sp_error *error)
{
    arena_clear(&r->arena);
    api_refuse(&r->response, error);
    if (error->code == API_UNAUTHORIZED)
        api_add_header(&r->response, "WWW-Authenticate", "Bearer");
    r->refused = true;
}

static void refuse_for_memory(request *r)
{
    sp_error error;
    api_out_of_memory(&r->arena, &error);
    refuse(r, &error);
}

static enum MHD_Result respond(request *r)
{
    r->stage = REQUEST_SENDING;
    connection_allow(r->connection);
    return response_queue(r);
}

/* ---- Headers and body ---- */

static enum MHD_Result begin(connection *c, const char *method, const char *path)
{
    request *r = &c->request;
    server *s = c->loop->server;
    r->stage = REQUEST_RECEIVING;
    r->connection = c;
    r->api = (api_request){.method = method, .path = path, .arena = &r->arena, .context = r};
    r->response.status = STATUS_CLIENT_LEFT;
    if (!probes_name(path, &r->response))
        api_name_route(path, &r->response);
    r->origin = NULL;
    r->refused = false;
    r->cancelled = false;
    r->body = NULL;
    r->received = r->capacity = 0;
    r->started = clock_now();
    r->owed = !s->draining;
    s->owed += r->owed;
    connection_allow(c);
    if (s->config.access_log)
        access_log_begin(r);

    sp_error error;
    if (admission_check(r, &error))
        return MHD_YES;
    refuse(r, &error);
    /* Answering now closes the connection, which is worth it only to be spared a body. */
    c->unread = r->declared != 0;
    return c->unread ? respond(r) : MHD_YES;
}

/* The buffer runs ahead of what has arrived by a fixed factor, so a client cannot hold memory by
 * merely announcing a body, and copying stays a small part of receiving. */
static bool grow(request *r, size_t needed)
{
    size_t most = (size_t)(r->declared < 0 ? request_server(r)->config.max_body : r->declared);
    size_t capacity = needed * (r->declared < 0 ? 2 : 64);
    r->capacity = capacity < most ? capacity : most;
    char *larger = arena_alloc(&r->arena, r->capacity + 1);
    if (larger && r->body) {
        memcpy(larger, r->body, r->received);
        arena_free(&r->arena, r->body);
    }
    r->body = larger;
    return larger != NULL;
}

/* No reply can be queued in the middle of a body, so a refusal here waits for its end. */
static void receive(request *r, const char *data, size_t size)
{
    size_t total = r->received + size;
    sp_error error;
    if (r->refused)
        return;
    connection_progress(r->connection, size);
    if (!admission_check_size(r, (int64_t)total, &error))
        refuse(r, &error);
    else if (total > r->capacity && !grow(r, total))
        refuse_for_memory(r);
    else
        *(char *)mempcpy(r->body + r->received, data, size) = '\0';
    r->received = total;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    api_request *api = context;
    ((api_parameter *)api->query)[api->query_count++] =
        (api_parameter){{name, name_size}, {value ? value : "", value_size}};
    return MHD_YES;
}

static void describe(request *r)
{
    struct MHD_Connection *http = r->connection->http;
    int count = MHD_get_connection_values_n(http, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (count > 0 && (r->api.query = arena_alloc(&r->arena, (size_t)count * sizeof(api_parameter))))
        MHD_get_connection_values_n(http, MHD_GET_ARGUMENT_KIND, add_parameter, &r->api);
    r->api.content_type = request_header(r, "Content-Type");
    r->api.content_encoding = request_header(r, "Content-Encoding");
    r->api.accept = request_header(r, "Accept");
    r->api.inference_header = request_header(r, INFERENCE_HEADER);
    r->api.body = (text){r->body ? r->body : "", r->received};
}

/* ---- Work ---- */

/* Helpers stay only while there are cores that no other request's worker needs. */
static bool may_help(void *context, int worker)
{
    const server *s = request_server(context);
    return worker + s->running + s->queued <= s->config.threads;
}

static bool may_proceed(void *context, double work)
{
    (void)work;
    request *r = context;
    return !r->cancelled && clock_now() <= r->deadline;
}

static bool may_stay_on_loop(void *context, double work)
{
    const request *r = context;
    return work <= MOST_WORK_ON_LOOP && clock_now() <= r->deadline;
}

static void refuse_as_stopped(request *r)
{
    sp_error error;
    sp_fail(&error, SP_STOPPED, NULL,
            "the work was stopped: it passed its deadline of %g s (--deadline), or the client "
            "closed its side of the connection",
            request_server(r)->config.deadline);
    refuse(r, &error);
}

static void work(uv_work_t *job)
{
    request *r = job->data;
    server *s = request_server(r);
    s->running++;
    s->queued--;
    if (!api_handle(&s->api, &r->api, &r->response))
        refuse_as_stopped(r);
    s->running--;
}

static void after_work(uv_work_t *job, int status)
{
    request *r = job->data;
    server *s = request_server(r);
    if (status == UV_ECANCELED) {
        s->queued--;
        refuse_as_stopped(r);
    }
    r->stage = REQUEST_WORKED;
    connection_allow(r->connection);
    MHD_resume_connection(r->connection->http);
    loop_pump(r->connection->loop); /* resuming does not wake the daemon */
}

void request_cancel(request *r)
{
    if (!atomic_exchange(&r->cancelled, true))
        uv_cancel((uv_req_t *)&r->work); /* fails harmlessly once the work has begun */
}

/* Small requests are answered here, on the loop, and so never wait for a worker. */
static enum MHD_Result dispatch(request *r)
{
    server *s = request_server(r);
    if (r->refused || probes_answer(r))
        return respond(r);
    describe(r);
    r->api.proceed = may_stay_on_loop;
    r->deadline = clock_now() + MOST_SECONDS_ON_LOOP;
    if (api_handle(&s->api, &r->api, &r->response))
        return respond(r);

    r->api.may_help = may_help;
    r->api.proceed = may_proceed;
    r->deadline = clock_now() + s->config.deadline;
    r->stage = REQUEST_WORKING;
    r->work.data = r;
    s->queued++;
    MHD_suspend_connection(r->connection->http);
    uv_queue_work(&r->connection->loop->uv, &r->work, work, after_work);
    return MHD_YES;
}

enum MHD_Result request_on_data(void *context, struct MHD_Connection *http, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **slot)
{
    (void)context, (void)version;
    request *r = *slot;
    if (!r) {
        connection *c =
            MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *slot = c ? &c->request : NULL;
        return c ? begin(c, method, path) : MHD_NO;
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

void request_on_end(void *context, struct MHD_Connection *http, void **slot,
                    enum MHD_RequestTerminationCode why)
{
    (void)context, (void)http;
    request *r = *slot;
    if (!r)
        return;
    *slot = NULL;
    server *s = request_server(r);
    bool delivered = why == MHD_REQUEST_TERMINATED_COMPLETED_OK && r->stage == REQUEST_SENDING;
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
    connection_allow(r->connection);
}
