/* The fields in a request's body. */
#ifndef API_HTTP_BODY_H
#define API_HTTP_BODY_H

#include "api/request/form.h"

/* `body` is followed by a NUL. Its first bytes decide its format, and a lone binary tensor is named
 * "input". The form already holds the query. `content_type` may be NULL. */
bool body_read(api_job *job, form *f, text body, const char *content_type);

#endif
