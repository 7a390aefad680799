/* Media types, and the choice among them that an Accept header makes. */
#ifndef API_HTTP_ACCEPT_H
#define API_HTTP_ACCEPT_H

#include "api/replies/results.h"

const char *accept_media_type(format f);

/* `header` may be NULL. `has_tensors` says that the route can reply in the binary formats. */
format accept_preferred_format(const char *header, bool has_tensors);

#endif
