#include "server/http/serve.h"

#include "api/base/files.h"
#include "api/models/load.h"
#include "server/http/daemon.h"
#include "server/http/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CORES_PER_LOOP = 2, MOST_LOOPS = 32 };

static bool load_api_key(server *s, arena *a, sp_error *error)
{
    const char *variable = getenv("SAMEPAD_API_KEY"), *path = s->config.api_key_file;
    if (!path && !variable)
        return true;
    text key = text_of(variable ? variable : "");
    if (path && !file_read(a, path, &key, error))
        return false;
    s->api_key = text_trim(text_without_bom(key));
    bool plain = s->api_key.size > 0; /* an empty key must not mean "no key" */
    for (size_t i = 0; i < s->api_key.size; i++)
        plain &= s->api_key.data[i] > ' ' && s->api_key.data[i] <= '~';
    if (plain)
        return true;
    return sp_fail(error, SP_VALUE_ERROR, NULL,
                   "%s must hold one key in printable ASCII, without spaces",
                   path ? path : "SAMEPAD_API_KEY");
}

static bool load_tls(server *s, arena *a, sp_error *error)
{
    if (!s->config.tls_cert)
        return true;
    if (!file_read(a, s->config.tls_cert, &s->tls_cert, error))
        return false;
    if (!file_read(a, s->config.tls_key, &s->tls_key, error))
        return false;
    if (s->tls_cert.size > 0)
        return true;
    return sp_fail(error, SP_VALUE_ERROR, NULL, "%s is empty", s->config.tls_cert);
}

/* Raises the limit on open files, and lowers the one on connections if that is not enough. */
static void fit_open_files(config *c)
{
    enum { OTHER_FILES = 512 };
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < (rlim_t)c->max_connections + OTHER_FILES) {
        c->max_connections = (int64_t)files.rlim_max / 2;
        fprintf(stderr, "samepad: the limit on open files allows only %" PRId64 " connections\n",
                c->max_connections);
    }
}

/* Signals are for the event loops, so the helpers inherit a mask that blocks them. */
static sp_threads *create_helpers(int count)
{
    sigset_t handled, before;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &handled, &before);
    sp_threads *helpers = sp_threads_create(count, false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return helpers;
}

static bool start_threads(server *s, sp_error *error)
{
    const config *c = &s->config;
    workers_init(&s->workers, (int)c->threads, &s->budget);
    s->api.limits = (job_limits){.max_body = c->max_body,
                                 .max_tensor = c->max_tensor,
                                 .max_work = c->max_work,
                                 .threads = create_helpers((int)c->threads),
                                 .thread_count = (int)c->threads};
    if (s->api.limits.threads)
        return true;
    return sp_fail(error, SP_NO_MEMORY, NULL, "cannot start %" PRId64 " threads", c->threads);
}

static void print_banner(const server *s)
{
    const config *c = &s->config;
    const char *scheme = c->tls_cert ? "https" : "http";
    bool everywhere = strcmp(c->host, "0.0.0.0") == 0 || strcmp(c->host, "::") == 0;
    char address[300];
    snprintf(address, sizeof address, strchr(c->host, ':') ? "[%s]" : "%s", c->host);
    FILE *to = c->access_log ? stderr : stdout; /* the log is JSON alone */
    fprintf(to,
            "samepad " SP_VERSION " listening on %s://%s:%" PRId64 " (%s, threads: %" PRId64 ")\n",
            scheme, address, c->port, sp_isa_name(sp_default_isa()), c->threads);
    fprintf(to,
            "Try: curl '%s://%s:%" PRId64
            "/v1/conv2d?format=text'%s -d '{\"input\": [[1,2,3],[4,5,6]], "
            "\"filter\": [[1,1],[1,1]], \"padding\": \"SAME\"}'\n",
            scheme, everywhere ? "localhost" : address, c->port,
            s->api_key.size ? " -H \"Authorization: Bearer $KEY\"" : "");
}

static void run_loop(void *l)
{
    daemon_run(l);
}

static bool run_loops(server *s, sp_error *error)
{
    static loop loops[MOST_LOOPS];
    uv_thread_t threads[MOST_LOOPS];
    int64_t wanted = s->config.threads / CORES_PER_LOOP;
    int count = wanted < 1 ? 1 : wanted > MOST_LOOPS ? MOST_LOOPS : (int)wanted;
    int listener = sockets_listen(&s->config, error);
    if (listener < 0)
        return false;
    s->on_loopback = sockets_is_loopback(listener);
    for (int i = count - 1; i >= 0; i--)
        if (!daemon_open(&loops[i], s, i ? dup(listener) : listener, error))
            return false;
    for (int i = 1; i < count; i++)
        if (uv_thread_create(&threads[i], run_loop, &loops[i]) != 0)
            return sp_fail(error, SP_NO_MEMORY, NULL, "cannot start a thread");
    print_banner(s);
    daemon_run(&loops[0]);
    for (int i = 1; i < count; i++)
        uv_thread_join(&threads[i]);
    return true;
}

static bool run(server *s, sp_error *error)
{
    static budget settings_budget; /* what is read at start-up lies outside the requests' budget */
    budget_init(&settings_budget, SIZE_MAX / 4);
    arena settings = {.budget = &settings_budget};
    budget_init(&s->budget, (size_t)s->config.memory);
    s->budget.defers_unmapping = true; /* to the event loops, which call budget_trim() */
    s->metrics = (metrics){.lock = PTHREAD_MUTEX_INITIALIZER};
    uv_random(NULL, NULL, &s->id_prefix, sizeof s->id_prefix, 0, NULL);
    signal(SIGPIPE, SIG_IGN);
    fit_open_files(&s->config);
    api_init();
    if (!load_api_key(s, &settings, error))
        return false;
    if (!load_tls(s, &settings, error))
        return false;
    if (!start_threads(s, error))
        return false;
    if (!models_load(s->config.models, (int)s->config.threads, &settings, &s->api.models, error))
        return false;
    for (const model *m = s->api.models; m; m = m->next)
        if (m->fault)
            fprintf(stderr, "samepad: the model %s is unavailable: %s\n", m->name, m->fault);
    if (s->config.access_log && !log_writer_open(&s->log, error))
        return false;
    if (!run_loops(s, error))
        return false;

    if (s->config.access_log)
        log_writer_close(&s->log);
    workers_destroy(&s->workers);
    sp_threads_destroy(s->api.limits.threads);
    metrics_destroy(&s->metrics);
    budget_destroy(&s->budget);
    arena_clear(&settings);
    budget_destroy(&settings_budget);
    return true;
}

bool serve(const config *settings, sp_error *error)
{
    static server s;
    s.config = *settings;
    return run(&s, error);
}
