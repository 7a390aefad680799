/* gzip and deflate bodies. */
#ifndef API_HTTP_INFLATE_H
#define API_HTTP_INFLATE_H

#include "api/request/job.h"

/* Replaces *body by what it holds under this Content-Encoding, which may be NULL. A NUL follows. */
bool inflate_body(api_job *job, const char *encoding, text *body);

#endif
