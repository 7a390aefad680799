/* Looks up a request's headers, and refuses a request. */
#include "server/http/request.h"

const char *request_header(const request *r, const char *name)
{
    return MHD_lookup_connection_value(r->http, MHD_HEADER_KIND, name);
}

void request_refuse(request *r, const sp_error *error)
{
    arena_clear(&r->arena);
    api_refuse(&r->response, error);
    if (error->code == API_UNAUTHORIZED)
        api_add_header(&r->response, "WWW-Authenticate", "Bearer");
    r->refused = true;
}

void request_refuse_for_memory(request *r, arena_state why)
{
    sp_error error;
    arena_explain_failure(r->arena.budget, why, &error);
    request_refuse(r, &error);
}
