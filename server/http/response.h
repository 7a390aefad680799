/* Hands a request's response to the daemon, with the headers that every reply has. */
#ifndef SERVER_HTTP_RESPONSE_H
#define SERVER_HTTP_RESPONSE_H

#include "server/http/request.h"

/* The body is not copied: it must stay until the request ends. */
enum MHD_Result response_queue(request *r);

#endif
