/* The daemon's callbacks, which take a request from its first line to its last byte sent. */
#ifndef SERVER_HTTP_EXCHANGE_H
#define SERVER_HTTP_EXCHANGE_H

#include "server/http/request.h"

/* Called when a request's first line has arrived. */
void *exchange_on_target(void *context, const char *target, struct MHD_Connection *http);

/* Called when the headers have arrived, for each piece of the body, and then until a reply is
 * queued. */
enum MHD_Result exchange_on_data(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **slot);

/* Called when the reply has been sent or the connection has ended. */
void exchange_on_end(void *context, struct MHD_Connection *http, void **slot,
                     enum MHD_RequestTerminationCode why);

#endif
