#include "connection.h"

#include "sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SLOWEST_RATE 16384.0  /* bytes a second */
#define IDLE_WHILE_DRAINING 1 /* seconds, for a request that is already on its way */

enum { DISCARDED_PER_TURN = 4 << 20 };

void connection_allow(connection *c)
{
    c->due = clock_now() + c->loop->server->config.timeout;
}

void connection_progress(connection *c, uint64_t bytes)
{
    c->due =
        fmin(c->due + (double)bytes / SLOWEST_RATE, clock_now() + c->loop->server->config.timeout);
}

static void forget(connection *c)
{
    *(c->previous ? &c->previous->next : &c->loop->connections) = c->next;
    if (c->next)
        c->next->previous = c->previous;
    c->loop->server->connections--;
    free(c);
}

/* ---- Lingering ----
 * Closing a socket with unread data resets it, and a client that is still writing then sees a
 * broken pipe instead of its refusal. So the rest is read and dropped, for one timeout at most. */

static void on_lingering_closed(uv_handle_t *handle)
{
    connection *c = handle->data;
    close(c->fd);
    forget(c);
}

static void stop_lingering(connection *c)
{
    if (!uv_is_closing((uv_handle_t *)&c->lingering))
        uv_close((uv_handle_t *)&c->lingering, on_lingering_closed);
}

static void on_unread_data(uv_poll_t *handle, int status, int events)
{
    (void)events;
    connection *c = handle->data;
    static char untouched[DISCARDED_PER_TURN]; /* with MSG_TRUNC, TCP drops without copying */
    ssize_t got = recv(c->fd, untouched, sizeof untouched, MSG_TRUNC | MSG_DONTWAIT);
    if (status < 0 || got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        stop_lingering(c);
}

static bool linger(connection *c)
{
    c->http = NULL;
    c->fd = fcntl(c->fd, F_DUPFD_CLOEXEC, 0); /* the daemon is about to close its own */
    if (c->fd < 0)
        return false;
    if (uv_poll_init(&c->loop->uv, &c->lingering, c->fd) != 0) {
        close(c->fd);
        return false;
    }
    c->lingering.data = c;
    connection_allow(c);
    uv_poll_start(&c->lingering, UV_READABLE, on_unread_data);
    return true;
}

/* ---- Opening and closing ---- */

static connection *open_connection(loop *l, struct MHD_Connection *http)
{
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection *c = malloc(sizeof *c);
    if (!c) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    *c = (connection){.loop = l, .http = http, .fd = fd, .next = l->connections};
    c->over_limit = l->server->connections++ >= l->server->config.max_connections;
    c->request.arena.pool = &l->server->pool;
    connection_allow(c);
    if (c->next)
        c->next->previous = c;
    return l->connections = c;
}

void connection_on_change(void *context, struct MHD_Connection *http, void **slot,
                          enum MHD_ConnectionNotificationCode change)
{
    loop *l = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = open_connection(l, http);
        return;
    }
    connection *c = *slot;
    l->closed_some = true;
    if (c && !(c->unread && linger(c)))
        forget(c);
}

/* The daemon does not say how much of a reply has gone, but the kernel does. */
static void credit_sent_bytes(connection *c)
{
    uint64_t acked = sockets_bytes_acked(c->fd);
    connection_progress(c, acked > c->bytes_acked ? acked - c->bytes_acked : 0);
    c->bytes_acked = acked;
}

static bool has_hung_up(const connection *c)
{
    struct pollfd watch = {.fd = c->fd, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}

void connection_check(connection *c, double now)
{
    request_stage stage = c->request.stage;
    if (stage == REQUEST_WORKING) /* the client owes nothing, and work.c watches it */
        return;
    if (stage == REQUEST_SENDING)
        credit_sent_bytes(c);
    double stopped = c->loop->stopped_listening;
    bool unwanted = stage == REQUEST_NONE && stopped > 0 && now > stopped + IDLE_WHILE_DRAINING;
    /* The daemon misses a close that arrives together with part of a body. */
    int waiting = 1;
    bool abandoned = stage == REQUEST_RECEIVING && has_hung_up(c) &&
                     ioctl(c->fd, SIOCINQ, &waiting) == 0 && waiting == 0;
    if (now <= c->due && !unwanted && !abandoned)
        return;
    if (c->http)
        shutdown(c->fd, SHUT_RDWR); /* which the daemon sees as the client's doing */
    else
        stop_lingering(c);
}
