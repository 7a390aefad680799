/* Collects a request's body on the event loop, without ever copying much of it at once. */
#ifndef SERVER_HTTP_BODY_H
#define SERVER_HTTP_BODY_H

#include "api/api.h"

typedef struct request_body {
    int64_t declared;        /* Content-Length, or -1 for a chunked body */
    size_t size;             /* received so far */
    struct body_piece *last; /* a list, from the latest piece back */
} request_body;

/* Returns false if the arena has no room. */
bool body_append(request_body *b, arena *a, const char *data, size_t size);

/* Sets request->body, joining the pieces in request->arena if there are several. Returns false if
 * the arena has no room or request->control stopped it; it may then be called again. */
bool body_finish(request_body *b, api_request *request);

#endif
