/* Hands a request's response to the daemon, with the headers that every reply has. */
#ifndef SERVER_RESPONSE_H
#define SERVER_RESPONSE_H

#include "request.h"

/* The body is not copied: it must stay until the request ends. */
enum MHD_Result response_queue(request *r);

#endif
