/* What all event loops and workers share. */
#ifndef SERVER_HTTP_SERVER_H
#define SERVER_HTTP_SERVER_H

#include "api/api.h"
#include "api/base/clock.h"
#include "server/http/log_writer.h"
#include "server/http/metrics.h"
#include "server/http/workers.h"
#include "server/settings/config.h"

#include <stdatomic.h>
#include <uv.h>

typedef struct server {
    /* Fixed before any thread starts. */
    config config;
    api_config api;
    text api_key, tls_cert, tls_key; /* empty when not in use */
    bool on_loopback;                /* only this machine can reach the listener */
    uint32_t id_prefix;              /* tells this process's request ids from another's */

    budget budget;
    workers workers;
    metrics metrics;
    log_writer log; /* open only with --access-log */
    atomic_int connections;
    atomic_int owed; /* unfinished requests that began before draining did */
    atomic_bool draining;
    atomic_uint_fast64_t next_id;
} server;

#endif
