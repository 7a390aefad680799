/* multipart/form-data bodies. */
#ifndef API_HTTP_MULTIPART_H
#define API_HTTP_MULTIPART_H

#include "api/request/form.h"

bool multipart_detect(api_job *job, text body, const char *content_type);
bool multipart_read(api_job *job, form *f, text body);

#endif
