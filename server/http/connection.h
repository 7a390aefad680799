/* A client's connection, and how long it may take. */
#ifndef SERVER_HTTP_CONNECTION_H
#define SERVER_HTTP_CONNECTION_H

#include "server/http/loop.h"
#include "server/http/request.h"

typedef struct connection {
    loop *loop;
    struct MHD_Connection *http; /* NULL while lingering */
    int fd;
    double due;        /* when the client's time is up */
    double next_probe; /* when to look again whether an idle client has left */
    uint64_t bytes_acked;
    bool is_idle;            /* it has been served, and has not begun another request */
    bool is_refused;         /* connection_refuse() has answered it */
    bool daemon_times_reply; /* see credit_sent_bytes() */
    bool over_limit;         /* it came after --max-connections others */
    bool unread;             /* it was refused with its body still to come */
    uv_poll_t lingering;
    struct connection *previous, *next;
    request request; /* HTTP/1.1 has one at a time */
} connection;

/* The daemon's callback; `context` is the loop. */
void connection_on_change(void *context, struct MHD_Connection *http, void **slot,
                          enum MHD_ConnectionNotificationCode change);

/* Gives the client one timeout from now. */
void connection_restart_timeout(connection *c);

/* Call when a request has ended. The client has the idle timeout to begin another. */
void connection_begin_idle(connection *c);

/* Writes an error reply straight to the socket. The daemon needs room beside a request's head to
 * send a reply, and closes without one if the head has left none. Under TLS this does nothing and
 * returns false. */
bool connection_refuse(connection *c, const sp_error *error);

/* Credits the client with the time that `bytes` may take, up to one timeout ahead. */
void connection_progress(connection *c, uint64_t bytes);

/* Ends the connection if its time is up. */
void connection_check(connection *c, double now);

#endif
