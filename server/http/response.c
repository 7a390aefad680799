/* Wraps a response's body and headers for libmicrohttpd. */
#include "server/http/response.h"

#include "server/http/connection.h"

#include <stdlib.h>

static struct MHD_Response *wrap_body(const writer *body)
{
    if (body->count <= 1)
        return MHD_create_response_from_buffer(
            body->size, body->count ? (void *)body->parts[0].data : "", MHD_RESPMEM_PERSISTENT);
    struct MHD_IoVec *parts = calloc((size_t)body->count, sizeof *parts);
    if (!parts)
        return NULL;
    for (int i = 0; i < body->count; i++)
        parts[i] = (struct MHD_IoVec){body->parts[i].data, body->parts[i].size};
    struct MHD_Response *wrapped =
        MHD_create_response_from_iovec(parts, (unsigned)body->count, NULL, NULL);
    free(parts);
    return wrapped;
}

static bool add_header(struct MHD_Response *wrapped, const char *name, const char *value)
{
    return MHD_add_response_header(wrapped, name, value) == MHD_YES;
}

static bool add_cors_headers(struct MHD_Response *wrapped, const char *origin)
{
    if (!add_header(wrapped, "Access-Control-Allow-Origin", origin))
        return false;
    if (!add_header(wrapped, "Timing-Allow-Origin", origin))
        return false;
    return add_header(wrapped, "Access-Control-Expose-Headers",
                      API_EXPOSED_HEADERS ", X-Request-Id");
}

static bool add_headers(struct MHD_Response *wrapped, const request *r)
{
    const server *s = r->server;
    if (!add_header(wrapped, "X-Content-Type-Options", "nosniff"))
        return false;
    if (!add_header(wrapped, "Vary", "Origin"))
        return false;
    for (int i = 0; i < r->response.header_count; i++)
        if (!add_header(wrapped, r->response.headers[i].name, r->response.headers[i].value))
            return false;
    if (r->origin && !add_cors_headers(wrapped, r->origin))
        return false;
    if (s->config.access_log && !add_header(wrapped, "X-Request-Id", r->id))
        return false;
    if (s->draining || r->connection->over_limit)
        return add_header(wrapped, "Connection", "close");
    return true;
}

enum MHD_Result response_queue(request *r)
{
    struct MHD_Response *wrapped = wrap_body(&r->response.body);
    if (!wrapped)
        return MHD_NO;
    enum MHD_Result queued = MHD_NO;
    if (add_headers(wrapped, r))
        queued = MHD_queue_response(r->http, (unsigned)r->response.status, wrapped);
    MHD_destroy_response(wrapped);
    return queued;
}
