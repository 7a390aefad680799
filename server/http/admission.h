/* What can be refused from a request's headers alone. */
#ifndef SERVER_HTTP_ADMISSION_H
#define SERVER_HTTP_ADMISSION_H

#include "server/http/request.h"

/* Fails if the request must be refused. Sets r->origin and r->body.declared. */
bool admission_check(request *r, sp_error *error);

/* Fails if a body of this size is past --max-body. */
bool admission_check_size(const request *r, int64_t body_bytes, sp_error *error);

#endif
