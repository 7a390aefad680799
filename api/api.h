/* The front door for HTTP: a request's bytes in, a response's bytes out. It has no sockets and no
 * threads of its own. */
#ifndef API_H
#define API_H

#include "api/base/writer.h"
#include "api/formats/inference.h"
#include "api/http/status.h"
#include "api/request/job.h"

typedef struct api_config {
    job_limits limits;
    const struct model *models; /* a list, from models_load() */
} api_config;

typedef struct api_parameter {
    /* Percent-decoded, each followed by a NUL. A name without "=" stands for true, and its value's
     * data is NULL. */
    text name, value;
} api_parameter;

typedef struct api_request {
    const char *method, *path;
    const api_parameter *query;
    int query_count;
    const char *content_type, *content_encoding, *accept, *inference_header; /* NULL if absent */
    text body;    /* followed by a NUL; never changed */
    arena *arena; /* owns the response afterwards */
    job_control control;
} api_request;

enum { API_MAX_HEADERS = 9 };

/* The headers that a page on another origin must be allowed to read. */
#define API_EXPOSED_HEADERS                                                                        \
    "Samepad-Padding, Samepad-Quantization, Samepad-Width, Samepad-Height, Samepad-Dtype, "        \
    "Samepad-Shape, Server-Timing, Retry-After, " INFERENCE_HEADER

typedef struct api_response {
    int status;
    const char *route, *op; /* for metrics: static names, from fixed sets */
    struct {
        const char *name, *value;
    } headers[API_MAX_HEADERS];
    int header_count;
    writer body;
    /* A fixed body lives here, outside the arena. Do not move a response. */
    text fixed_part;
    char error_json[ERROR_JSON_BYTES];
} api_response;

/* Call once, before any thread starts. */
void api_init(void);

/* Returns false only if request->control stopped it. Then there is no response, the arena is as it
 * was before the call, and the same request may be handled again. */
bool api_handle(const api_config *config, const api_request *request, api_response *response);

/* Sets the response's route and op. */
void api_name_route(const char *path, api_response *response);

/* Makes `response` an empty 200, whose body will grow in `a`. Its route and op stay as they are. */
void api_begin_response(api_response *response, arena *a);

/* Gives the response a body without allocating. `body` must last as long as the response. */
void api_set_body(api_response *response, const char *content_type, text body);

/* Makes the response the reply to `error`, without allocating. Its route and op stay as they are.
 */
void api_refuse(api_response *response, const sp_error *error);

/* Both strings must last as long as the response. */
void api_add_header(api_response *response, const char *name, const char *value);

#endif
