/* Checks a request's head before its body is read: origin, host, framing, key, size and memory. */
#include "server/http/admission.h"

#include "server/http/access.h"
#include "server/http/connection.h"
#include "server/http/head.h"
#include "server/http/playground.h"
#include "server/http/probes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

enum { LONGEST_SHOWN_ORIGIN = 100 };

static bool is_own_page(const request *r)
{
    page p = {.origin = request_header(r, "Origin"),
              .fetch_site = request_header(r, "Sec-Fetch-Site"),
              .navigates = request_header(r, "Upgrade-Insecure-Requests") != NULL};
    return access_is_own_page(p, r->host, r->server->api_key.size > 0);
}

/* A browser hides the refusal from the page, so the server prints it too. Origins share 64 flags by
 * their hash, which bounds what clients can make it print. */
static void print_once(const char *origin, const char *message)
{
    static atomic_bool printed[64];
    uLong hash = crc32(0, (const Bytef *)origin, (uInt)strlen(origin));
    if (!atomic_exchange(&printed[hash % COUNT_OF(printed)], true))
        fprintf(stderr, "samepad: %s\n", message);
}

static bool refuse_origin(const char *origin, sp_error *error)
{
    if (!access_can_list(origin) || strlen(origin) > LONGEST_SHOWN_ORIGIN)
        return sp_fail(error, API_FORBIDDEN, NULL,
                       "the Origin is not one that --cors-origin could allow");
    if (strcmp(origin, "null") == 0)
        sp_fail(error, API_FORBIDDEN, NULL,
                "pages opened from a file may not call this server; serve yours from localhost, or "
                "allow files, and with them any site's sandboxed frames, with --cors-origin null");
    else
        sp_fail(error, API_FORBIDDEN, NULL,
                "pages from \"%s\" may not call this server; allow them with --cors-origin %s",
                origin, origin);
    print_once(origin, error->message);
    return false;
}

static bool check_origin(request *r, sp_error *error)
{
    const char *origin = request_header(r, "Origin");
    if (playground_has(r->api.path)) /* so that the page loads, and can show why its calls fail */
        return true;
    if (!origin)
        return true;
    if (!is_own_page(r) && !access_allows_origin(origin, r->host, r->server->config.cors_origins))
        return refuse_origin(origin, error);
    r->origin = origin;
    return true;
}

/* The API's description is the same on every server, and /docs is made from it. */
static bool is_public(const char *path)
{
    return probes_is_public(path) || strcmp(path, "/openapi.json") == 0;
}

/* A page's GET to its own origin has no Origin, and after DNS rebinding that origin is this server.
 * A key keeps such a page out. A server that others can reach is called by name as a rule. */
static bool check_host(const request *r, sp_error *error)
{
    const server *s = r->server;
    if (!s->on_loopback || s->api_key.size > 0 || r->origin)
        return true;
    if (strcmp(r->api.method, "GET") != 0 && strcmp(r->api.method, "HEAD") != 0)
        return true;
    if (is_public(r->api.path) || access_allows_host(r->host, s->config.cors_origins))
        return true;
    if (is_own_page(r))
        return true;
    int shown = r->host.size < 100 ? (int)r->host.size : 100;
    return sp_fail(error, API_FORBIDDEN, NULL,
                   "this server does not answer to the name \"%.*s\"; call it as localhost, or "
                   "allow the name with --cors-origin http://%.*s",
                   shown, r->host.data, shown, r->host.data);
}

static bool check_key(const request *r, sp_error *error)
{
    text key = r->server->api_key;
    const char *authorization = request_header(r, "Authorization");
    if (key.size == 0 || strcmp(r->api.method, "OPTIONS") == 0 || is_public(r->api.path))
        return true;
    if (access_has_key(authorization, key))
        return true;
    return sp_fail(error, API_UNAUTHORIZED, NULL,
                   "%s; send the header \"Authorization: Bearer KEY\"",
                   authorization ? "the API key is wrong" : "this server needs an API key");
}

static enum MHD_Result count_framing(void *count, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind, (void)value;
    *(int *)count +=
        strcasecmp(name, "Content-Length") == 0 || strcasecmp(name, "Transfer-Encoding") == 0;
    return MHD_YES;
}

/* A proxy and this server must not be able to disagree on where a request ends. */
static bool check_framing(const request *r, sp_error *error)
{
    const char *coding = request_header(r, "Transfer-Encoding");
    int count = 0;
    MHD_get_connection_values(r->http, MHD_HEADER_KIND, count_framing, &count);
    if (count > 1)
        return sp_fail(error, API_BAD_REQUEST, NULL,
                       "a request may have one Content-Length or one Transfer-Encoding, not more");
    if (coding && strcasecmp(coding, "chunked") != 0)
        return sp_fail(
            error, API_NOT_IMPLEMENTED, NULL,
            "Transfer-Encoding must be chunked, got \"%.40s\"; compress with Content-Encoding",
            coding);
    return true;
}

bool admission_check_size(const request *r, int64_t body_bytes, sp_error *error)
{
    int64_t limit = r->server->config.max_body;
    if (body_bytes <= limit)
        return true;
    return sp_fail(error, SP_TOO_LARGE, NULL,
                   "the body has %s%" PRId64 " bytes, over the limit of %" PRId64 " (--max-body)",
                   r->body.declared < 0 ? "at least " : "", body_bytes, limit);
}

/* Spares the client from sending a large body that there is no room for. */
static bool check_memory(const request *r, sp_error *error)
{
    budget *memory = r->arena.budget;
    size_t needed = budget_block_size((size_t)r->body.declared + 1),
           limit = budget_request_limit(memory);
    if (needed <= BUDGET_SMALL_BLOCK || budget_used(memory) + needed <= limit)
        return true;
    return arena_explain_failure(memory, needed > limit ? ARENA_TOO_LARGE : ARENA_BUDGET_BUSY,
                                 error);
}

static bool check_connections(const request *r, sp_error *error)
{
    const server *s = r->server;
    connection *c = r->connection;
    if (s->connections <= s->config.max_connections) /* others have closed since it opened */
        c->over_limit = false;
    if (!c->over_limit || probes_is_probe(r->api.path))
        return true;
    return sp_fail(error, API_OVERLOADED, NULL,
                   "the server has its limit of %" PRId64
                   " connections (--max-connections); try again",
                   s->config.max_connections);
}

bool admission_check(request *r, sp_error *error)
{
    const char *length = request_header(r, "Content-Length");
    r->body.declared = request_header(r, "Transfer-Encoding") ? -1
                       : length                               ? strtoll(length, NULL, 10)
                                                              : 0;
    if (!head_check_size(r->http, error))
        return false;
    if (!check_origin(r, error))
        return false;
    if (!check_host(r, error))
        return false;
    if (!check_framing(r, error))
        return false;
    if (!check_connections(r, error))
        return false;
    if (!check_key(r, error))
        return false;
    if (!admission_check_size(r, r->body.declared, error))
        return false;
    return check_memory(r, error);
}
