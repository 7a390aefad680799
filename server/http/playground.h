/* The files of server/web, which are built into the binary. */
#ifndef SERVER_HTTP_PLAYGROUND_H
#define SERVER_HTTP_PLAYGROUND_H

#include "api/api.h"

/* Whether the path names one of the files. */
bool playground_has(const char *path);

/* Makes the file the response's body. playground_has() must be true of the path. */
void playground_answer(const char *path, api_response *response);

#endif
