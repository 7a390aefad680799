/* Tracks the open connections, ends those whose client is too slow, and closes refused ones without
 * a reset. */
#include "server/http/connection.h"

#include "server/http/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SLOWEST_RATE 16384.0  /* bytes a second */
#define IDLE_WHILE_DRAINING 1 /* seconds, for a request that is already on its way */
#define IDLE_PROBE_SECONDS 2  /* between two looks at whether an idle client has left */

enum { DISCARDED_PER_TURN = 4 << 20 };

void connection_restart_timeout(connection *c)
{
    c->due = clock_now() + c->loop->server->config.timeout;
    c->is_idle = false;
}

void connection_begin_idle(connection *c)
{
    if (c->daemon_times_reply)
        MHD_set_connection_option(c->http, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    c->daemon_times_reply = false;
    connection_restart_timeout(c);
    c->is_idle = true;
}

void connection_progress(connection *c, uint64_t bytes)
{
    c->due =
        fmin(c->due + (double)bytes / SLOWEST_RATE, clock_now() + c->loop->server->config.timeout);
}

static void free_connection(connection *c)
{
    if (c->previous)
        c->previous->next = c->next;
    else
        c->loop->connections = c->next;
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
    free_connection(c);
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

static bool start_lingering(connection *c)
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
    connection_restart_timeout(c);
    uv_poll_start(&c->lingering, UV_READABLE, on_unread_data);
    return true;
}

bool connection_refuse(connection *c, const sp_error *error)
{
    if (c->loop->server->tls_cert.size > 0)
        return false;
    char json[ERROR_JSON_BYTES], reply[2 * ERROR_JSON_BYTES];
    int status = error_status(error->code), json_size = (int)error_to_json(error, json);
    int size =
        snprintf(reply, sizeof reply,
                 "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: application/json\r\n"
                 "Content-Length: %d\r\n\r\n%.*s",
                 status, MHD_get_reason_phrase_for((unsigned)status), json_size, json_size, json);
    send(c->fd, reply, (size_t)size, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(c->fd, SHUT_WR); /* so that the daemon can add nothing */
    c->is_refused = c->unread = true;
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
    c->request.arena.budget = &l->server->budget;
    connection_restart_timeout(c);
    if (c->next)
        c->next->previous = c;
    l->connections = c;
    return c;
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
    if (!c)
        return;
    if (c->unread && start_lingering(c))
        return;
    free_connection(c);
}

/* ---- Timeouts ---- */

/* The daemon does not say how much of a reply has gone, but Linux does. gVisor always says 0. There
 * the reply gets the time that all of it may take, and the daemon ends it if its writes stall. */
static void credit_sent_bytes(connection *c)
{
    if (c->daemon_times_reply)
        return;
    uint64_t acked = sockets_bytes_acked(c->fd);
    if (acked > 0) {
        connection_progress(c, acked - c->bytes_acked);
        c->bytes_acked = acked;
        return;
    }
    unsigned seconds = (unsigned)ceil(c->loop->server->config.timeout);
    MHD_set_connection_option(c->http, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
    c->due += (double)c->request.response.body.size / SLOWEST_RATE;
    c->daemon_times_reply = true;
}

/* An idle connection outlasts a balancer's, so that the balancer never sends a request into one
 * that is being closed. It gives way sooner when its place is needed. */
static double time_limit(const connection *c)
{
    const server *s = c->loop->server;
    if (!c->is_idle)
        return c->due;
    double idle_limit = c->due - s->config.timeout + s->config.idle_timeout;
    return s->connections >= s->config.max_connections ? fmin(c->due, idle_limit) : idle_limit;
}

static bool has_hung_up(const connection *c)
{
    struct pollfd watch = {.fd = c->fd, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}

/* The daemon misses a close that arrives together with part of a request. If that is part of the
 * first line, the connection still counts as idle. */
static bool is_abandoned(connection *c, double now)
{
    bool is_due = c->http && c->is_idle && now >= c->next_probe;
    if (is_due)
        c->next_probe = now + IDLE_PROBE_SECONDS;
    if (!is_due && c->request.stage != REQUEST_RECEIVING)
        return false;
    int waiting = 1;
    return has_hung_up(c) && ioctl(c->fd, SIOCINQ, &waiting) == 0 && waiting == 0;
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
    if (now <= time_limit(c) && !unwanted && !is_abandoned(c, now))
        return;
    if (c->http)
        shutdown(c->fd, SHUT_RDWR); /* which the daemon sees as the client's doing */
    else
        stop_lingering(c);
}
