/* A line of JSON per request on stdout. It holds no body, no query and no header but the id. */
#ifndef SERVER_HTTP_ACCESS_LOG_H
#define SERVER_HTTP_ACCESS_LOG_H

#include "server/http/request.h"

/* Sets the request's id, method and path. */
void access_log_begin(request *r);
void access_log_write(const request *r, const observation *o);

#endif
