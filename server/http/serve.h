/* The server, from start-up to shutdown. */
#ifndef SERVER_HTTP_SERVE_H
#define SERVER_HTTP_SERVE_H

#include "server/settings/config.h"

/* Loads the models and keys, and runs the event loops until a signal ends them. */
bool serve(const config *settings, sp_error *error);

#endif
