/* What can be refused from a request's headers alone. */
#ifndef SERVER_HTTP_ADMISSION_H
#define SERVER_HTTP_ADMISSION_H

#include "server/http/request.h"

/* Also sets r->origin and r->body.declared. */
bool admission_check(request *r, sp_error *error);

bool admission_check_size(const request *r, int64_t body_bytes, sp_error *error);

#endif
