/* Starts a loop's daemon, sweeps its connections, and drains it after a signal. */
#ifndef SERVER_HTTP_DAEMON_H
#define SERVER_HTTP_DAEMON_H

#include "server/http/loop.h"

/* Takes `listener`, also on failure. */
bool daemon_open(loop *l, server *s, int listener, sp_error *error);

/* Serves until a signal has come and every accepted request is answered, then releases all. */
void daemon_run(loop *l);

#endif
