/* Sets up a libmicrohttpd daemon on a libuv loop, with its timers and signals, and shuts it down.
 */
#include "server/http/daemon.h"

#include "server/http/connection.h"
#include "server/http/exchange.h"
#include "server/http/head.h"
#include "server/http/work.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    SPARE_CONNECTIONS = 128, /* past the limit, to be told 503 or to probe */
    SWEEP_MS = 100,
    DRAINING_SWEEP_MS = 10,
    BACKLOG_PUMPS = 32, /* each accepts up to ten connections */
};

static void on_ready(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    loop_pump(handle->data);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* The listener stays open, with /readyz at 503, while the delay lasts or earlier requests do. */
static void drain(loop *l, double now)
{
    if (l->stopped_listening == 0 && now >= l->stop_listening && l->server->owed == 0) {
        /* Closing a listener resets the connections that wait in its backlog. */
        for (int i = 0; i < BACKLOG_PUMPS; i++)
            loop_pump(l);
        close(MHD_quiesce_daemon(l->daemon));
        l->stopped_listening = now;
    }
    if (l->stopped_listening > 0 && !l->connections) {
        uv_walk(&l->uv, close_handle, NULL);
        MHD_stop_daemon(l->daemon);
    }
}

static void on_trim(uv_idle_t *handle)
{
    loop *l = handle->data;
    if (!budget_trim(&l->server->budget, clock_now()))
        uv_idle_stop(handle);
}

static void on_sweep(uv_timer_t *handle)
{
    loop *l = handle->data;
    double now = clock_now();
    for (connection *c = l->connections, *next; c; c = next) {
        next = c->next;
        connection_check(c, now);
    }
    loop_pump(l); /* the daemon notices its own timeouts only when it runs */
    if (budget_trim(&l->server->budget, now))
        uv_idle_start(&l->trim, on_trim);
    if (l->stop_listening > 0)
        drain(l, now);
}

static void on_signal(uv_signal_t *handle, int number)
{
    loop *l = handle->data;
    if (l->stop_listening > 0 && number == SIGINT) /* a second Ctrl-C means now */
        _Exit(128 + SIGINT);
    if (l->stop_listening > 0)
        return;
    l->server->draining = true;
    l->stop_listening = clock_now() + (number == SIGINT ? 0 : l->server->config.drain_delay);
    uv_timer_start(&l->sweep, on_sweep, DRAINING_SWEEP_MS, DRAINING_SWEEP_MS);
}

static struct MHD_Daemon *start_daemon(loop *l, int listener)
{
    const server *s = l->server;
    bool tls = s->tls_cert.size > 0;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, s->config.max_connections + SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_BUFFER_BYTES, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)s->tls_cert.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)s->tls_key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* Timeouts are connection.c's, since the daemon's own restarts with every byte. */
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0), 0,
                            NULL, NULL, exchange_on_data, l, MHD_OPTION_NOTIFY_CONNECTION,
                            connection_on_change, l, MHD_OPTION_NOTIFY_COMPLETED, exchange_on_end,
                            l, MHD_OPTION_URI_LOG_CALLBACK, exchange_on_target, l, MHD_OPTION_ARRAY,
                            options, MHD_OPTION_END);
}

static bool catch_signal(loop *l, uv_signal_t *handle, int number)
{
    handle->data = l;
    return uv_signal_init(&l->uv, handle) == 0 && uv_signal_start(handle, on_signal, number) == 0;
}

static bool catch_signals(loop *l)
{
    if (!catch_signal(l, &l->terminate, SIGTERM))
        return false;
    if (!catch_signal(l, &l->interrupt, SIGINT))
        return false;
    struct sigaction inherited;
    sigaction(SIGHUP, NULL, &inherited);
    if (inherited.sa_handler == SIG_IGN) /* started by nohup, to outlive its terminal */
        return true;
    return catch_signal(l, &l->hang_up, SIGHUP);
}

static bool start_handles(loop *l)
{
    int events = MHD_get_daemon_info(l->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    if (uv_loop_init(&l->uv) != 0 || uv_poll_init(&l->uv, &l->ready, events) != 0)
        return false;
    if (uv_async_init(&l->uv, &l->mailbox.wake, work_on_mail) != 0)
        return false;
    TAILQ_INIT(&l->mailbox.tasks);
    uv_idle_init(&l->uv, &l->again);
    uv_idle_init(&l->uv, &l->trim);
    uv_timer_init(&l->uv, &l->sweep);
    l->ready.data = l->mailbox.wake.data = l->again.data = l->trim.data = l->sweep.data = l;
    uv_poll_start(&l->ready, UV_READABLE, on_ready);
    uv_timer_start(&l->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    return catch_signals(l);
}

bool daemon_open(loop *l, server *s, int listener, sp_error *error)
{
    *l = (loop){.server = s};
    l->daemon = start_daemon(l, listener);
    if (!l->daemon)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "cannot start the HTTP server%s",
                       s->tls_cert.size ? "; --tls-cert and --tls-key must be a matching pair in "
                                          "PEM, the key without a password"
                                        : "");
    if (start_handles(l))
        return true;
    return sp_fail(error, SP_NO_MEMORY, NULL, "cannot start an event loop");
}

void daemon_run(loop *l)
{
    uv_run(&l->uv, UV_RUN_DEFAULT);
    uv_loop_close(&l->uv);
}
