/* One HTTP request, from its headers to its last byte sent. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "server/http/body.h"
#include "server/http/server.h"

#include <microhttpd.h>

typedef enum request_stage {
    REQUEST_NONE,
    REQUEST_RECEIVING,
    REQUEST_WORKING, /* the workers own its arena, body and response */
    REQUEST_WORKED,
    REQUEST_SENDING,
} request_stage;

enum { REQUEST_ID_BYTES = 65, LOGGED_PATH_BYTES = 128 };

typedef struct request {
    request_stage stage;
    server *server;
    struct connection *connection;
    struct MHD_Connection *http;
    arena arena;
    api_request api;
    api_response response;
    text host;          /* with its port; empty if the request names none */
    const char *origin; /* set if it is allowed */
    bool refused;       /* the response is an error, and the body is being dropped */
    bool owed;          /* counted in server.owed */
    bool client_left;   /* it hung up while the workers had the request */
    double started;
    request_body body;
    size_t received; /* bytes of the body, also those that were dropped */

    /* These are work.c's. */
    double leave_loop; /* when it has had its time on the event loop */
    task task;
    uv_poll_t hang_up;
    uv_timer_t timer;
    int open_watches; /* how many of those two handles are not yet closed */

    /* For the access log, which is written when the daemon's own copies may be gone. */
    char id[REQUEST_ID_BYTES], method[16], path[LOGGED_PATH_BYTES];
} request;

/* Both release the request's memory, and make its response an error. */
void request_refuse(request *r, const sp_error *error);
void request_refuse_for_memory(request *r, arena_state why);

/* NULL if absent. */
const char *request_header(const request *r, const char *name);

#endif
