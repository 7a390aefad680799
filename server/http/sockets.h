/* What samepad does with sockets itself, beside libmicrohttpd. */
#ifndef SERVER_HTTP_SOCKETS_H
#define SERVER_HTTP_SOCKETS_H

#include "server/settings/config.h"

/* Returns a non-blocking listener and sets c->port to the real one, or returns -1. */
int sockets_listen(config *c, sp_error *error);

/* Whether the socket is bound to an address that only this machine can reach. */
bool sockets_is_loopback(int fd);

/* Whether the server that `c` describes answers /healthz; for HTTPS, whether it accepts. */
bool sockets_check_health(const config *c, sp_error *error);

/* How much the peer has confirmed receiving, or 0 if that is unknown. */
uint64_t sockets_bytes_acked(int fd);

#endif
