/* The files of server/web, which are built into the binary. */
#ifndef SERVER_HTTP_PLAYGROUND_H
#define SERVER_HTTP_PLAYGROUND_H

#include "api/api.h"

bool playground_has(const char *path);

/* The path must be one that it has. */
void playground_answer(const char *path, api_response *response);

#endif
