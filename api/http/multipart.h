/* multipart/form-data bodies. */
#ifndef API_HTTP_MULTIPART_H
#define API_HTTP_MULTIPART_H

#include "api/request/form.h"

/* Whether the body begins with a delimiter, or has one and is declared as multipart. `content_type`
 * may be NULL. */
bool multipart_detect(api_job *job, text body, const char *content_type);

/* Adds each part to the form, under the name in its Content-Disposition header. */
bool multipart_read(api_job *job, form *f, text body);

#endif
