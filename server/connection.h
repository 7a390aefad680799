/* A client's connection, and how long it may take. */
#ifndef SERVER_CONNECTION_H
#define SERVER_CONNECTION_H

#include "loop.h"
#include "request.h"

typedef struct connection {
    loop *loop;
    struct MHD_Connection *http; /* NULL while lingering */
    int fd;
    double due; /* when the client's time is up */
    uint64_t bytes_acked;
    bool over_limit; /* it came after --max-connections others */
    bool unread;     /* it was refused with its body still to come */
    uv_poll_t lingering;
    struct connection *previous, *next;
    request request; /* HTTP/1.1 has one at a time */
} connection;

/* The daemon's callback; `context` is the loop. */
void connection_on_change(void *context, struct MHD_Connection *http, void **slot,
                          enum MHD_ConnectionNotificationCode change);

/* Gives the client one timeout from now. */
void connection_allow(connection *c);

/* Credits the client with the time that `bytes` may take, up to one timeout ahead. */
void connection_progress(connection *c, uint64_t bytes);

/* Ends the connection if its time is up. */
void connection_check(connection *c, double now);

#endif
