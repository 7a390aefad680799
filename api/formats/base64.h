/* Files as base64 text, alone or in a data: URL. */
#ifndef API_FORMATS_BASE64_H
#define API_FORMATS_BASE64_H

#include "api/request/job.h"

bool base64_is_url(text t);

/* Decodes the file called `name` into the arena, with a NUL after it. Either alphabet of RFC 4648
 * is read, with or without padding. Line breaks are skipped, and JSON's escapes are understood. */
bool base64_decode(api_job *job, const char *name, text encoded, text *bytes_out);

#endif
