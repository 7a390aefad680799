/* What a request means: bytes in, bytes out. No sockets and no threads of its own. */
#ifndef API_H
#define API_H

#include "errors.h"
#include "writer.h"

typedef struct api_config {
    int64_t max_body;   /* bytes, also after inflating */
    int64_t max_tensor; /* bytes of any input, padded input or output */
    double max_work;    /* in units of sp_plan_work() */
    double deadline;    /* seconds; only quoted here, since api_request.proceed enforces it */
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
    bool quick;   /* give up on anything that takes more than about a millisecond */
    bool (*proceed)(void *context, int worker); /* as in sp_run_options; may be NULL */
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

/* Returns false only when a quick request gives up: call again without `quick`. */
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

/* The errors for an arena that is no longer fine, and for work that was stopped. Both are false. */
bool api_out_of_memory(const arena *a, sp_error *error);
bool api_past_deadline(const api_config *config, sp_error *error);

#endif
