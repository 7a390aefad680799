/* Computes a request's response: on the event loop if that proves quick, and else on a worker. */
#ifndef SERVER_HTTP_WORK_H
#define SERVER_HTTP_WORK_H

#include "server/http/request.h"

/* Returns true if the response is ready. Otherwise the request is at REQUEST_WORKING and its
 * connection is suspended; the daemon calls back when it has reached REQUEST_WORKED. */
bool work_begin(request *r);

/* The callback of a loop's mailbox. */
void work_on_mail(uv_async_t *wake);

#endif
