/* What a request means: bytes in, bytes out. No sockets and no threads of its own. */
#ifndef API_H
#define API_H

#include "errors.h"
#include "writer.h"

typedef struct api_config {
    int64_t max_body;   /* bytes, also after inflating */
    int64_t max_tensor; /* bytes of any input, padded input or output */
    double max_work;    /* in units of sp_plan_work() */
    sp_threads *threads;
    int thread_count;
    const struct model *models; /* a list, from models_load() */
} api_config;

typedef struct api_parameter {
    text name, value; /* percent-decoded, each followed by a NUL */
} api_parameter;

typedef struct api_request {
    const char *method, *path;
    const api_parameter *query;
    int query_count;
    const char *content_type, *content_encoding, *accept, *inference_header; /* NULL if absent */
    text body;    /* followed by a NUL; never changed */
    arena *arena; /* owns the response afterwards */

    /* Asked on the calling thread every few milliseconds at least, and before each large
     * allocation. `work` is the estimate of the whole request so far, in units of sp_plan_work().
     * It may block. False stops the request. NULL never stops it. */
    bool (*proceed)(void *context, double work);
    /* Asked on any thread: whether helper number `worker`, from 1, may have a core of
     * api_config.threads. NULL keeps the request on the calling thread. */
    bool (*may_help)(void *context, int worker);
    void *context;
} api_request;

enum { API_MAX_HEADERS = 8 };

#define INFERENCE_HEADER "Inference-Header-Content-Length"

/* The headers that a page on another origin must be allowed to read. */
#define API_EXPOSED_HEADERS                                                                        \
    "Samepad-Padding, Samepad-Width, Samepad-Height, Server-Timing, "                              \
    "Retry-After, " INFERENCE_HEADER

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

/* Returns false only if request->proceed stopped it. Then there is no response, the arena is as it
 * was before the call, and the same request may be handled again. */
bool api_handle(const api_config *config, const api_request *request, api_response *response);

/* Sets the response's route and op. */
void api_name_route(const char *path, api_response *response);

/* Makes `response` an empty 200. This and the next two keep its route. */
void api_begin_response(api_response *response, arena *a);

/* Gives it a body that lasts as long as it does, without allocating. */
void api_set_body(api_response *response, const char *content_type, text body);

/* Makes it the reply to `error`. */
void api_refuse(api_response *response, const sp_error *error);

/* Both strings must last as long as the response. */
void api_add_header(api_response *response, const char *name, const char *value);

/* Sets the error for an arena that is no longer fine, and returns false. */
bool api_out_of_memory(const arena *a, sp_error *error);

#endif
