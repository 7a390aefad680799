/* One HTTP request, from its headers to its last byte sent. */
#ifndef SERVER_REQUEST_H
#define SERVER_REQUEST_H

#include "server.h"

#include <microhttpd.h>

typedef enum request_stage {
    REQUEST_NONE,
    REQUEST_RECEIVING,
    REQUEST_WORKING, /* a worker owns the request, except for `cancelled` and `deadline` */
    REQUEST_WORKED,
    REQUEST_SENDING,
} request_stage;

enum { REQUEST_ID_BYTES = 65, LOGGED_PATH_BYTES = 128 };

typedef struct request {
    request_stage stage;
    struct connection *connection;
    arena arena;
    api_request api;
    api_response response;
    const char *origin; /* set if it is allowed */
    bool refused;       /* the response is an error, and the body is being dropped */
    bool owed;          /* counted in server.owed */

    char *body;
    size_t received, capacity;
    int64_t declared; /* Content-Length, or -1 for a chunked body */

    uv_work_t work;
    double started, deadline;
    atomic_bool cancelled;

    /* For the access log, which is written when the daemon's own copies may be gone. */
    char id[REQUEST_ID_BYTES], method[16], path[LOGGED_PATH_BYTES];
} request;

/* The daemon's callbacks. */
enum MHD_Result request_on_data(void *context, struct MHD_Connection *http, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **slot);
void request_on_end(void *context, struct MHD_Connection *http, void **slot,
                    enum MHD_RequestTerminationCode why);

/* Stops a working request soon; it is answered 504. */
void request_cancel(request *r);

/* NULL if absent. */
const char *request_header(const request *r, const char *name);

server *request_server(const request *r);

#endif
