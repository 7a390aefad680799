/* The fields in a request's body. */
#ifndef API_HTTP_BODY_H
#define API_HTTP_BODY_H

#include "api/request/form.h"

/* Adds the body's fields to those of the query, and finishes the form. `body` is followed by a NUL.
 * Its contents decide its format, and a lone file is named "input". `content_type` may be NULL. */
bool body_read(api_job *job, form *f, text body, const char *content_type);

#endif
