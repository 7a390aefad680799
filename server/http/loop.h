/* One libuv event loop driving one libmicrohttpd daemon. All of it belongs to the loop's thread. */
#ifndef SERVER_HTTP_LOOP_H
#define SERVER_HTTP_LOOP_H

#include "server/http/server.h"

#include <microhttpd.h>

typedef struct loop {
    server *server;
    uv_loop_t uv;
    struct MHD_Daemon *daemon;
    uv_poll_t ready;  /* the daemon's epoll descriptor */
    uv_idle_t again;  /* runs while the daemon has work left over */
    uv_idle_t trim;   /* runs while there is memory to return to the system */
    uv_timer_t sweep; /* timeouts, draining and spare memory */
    mailbox mailbox;
    uv_signal_t terminate, interrupt, hang_up;
    struct connection *connections;
    bool closed_some;         /* during this pump */
    double stop_listening;    /* when, at the earliest; 0 until a signal comes */
    double stopped_listening; /* when; 0 until then */
} loop;

/* Lets the daemon do what is due. Never call it from one of the daemon's callbacks. */
void loop_pump(loop *l);

#endif
