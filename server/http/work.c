/* Tries each request on the event loop, and hands it to the workers if it needs more time or memory
 * than the loop can spare. */
#include "server/http/work.h"

#include "server/http/connection.h"

#include <math.h>

#define MOST_SECONDS_ON_LOOP 0.002
#define MOST_WORK_ON_LOOP 5e7 /* with a larger estimate, those seconds would likely be wasted */

enum { LOOP_DIVISOR = 16 }; /* on the loop, a request may take this fraction of the budget */

static workers *workers_of(const request *r)
{
    return &r->server->workers;
}

/* Tries to answer the request, on the event loop or on a worker. If it is stopped or crowded out,
 * it gives back the memory that it took. */
static task_result attempt(void *context)
{
    request *r = context;
    arena before = r->arena;
    if (body_finish(&r->body, &r->api)) {
        before = r->arena;
        if (!api_handle(&r->server->api, &r->api, &r->response))
            return TASK_STOPPED;
    } else if (r->arena.state == ARENA_OK) {
        return TASK_STOPPED;
    } else if (r->arena.state == ARENA_TOO_LARGE) {
        request_refuse_for_memory(r, ARENA_TOO_LARGE);
        return TASK_DONE;
    }
    if (r->arena.state != ARENA_BUDGET_BUSY)
        return TASK_DONE;
    arena_rewind(&r->arena, &before);
    return TASK_BUDGET_BUSY;
}

static void refuse_unless_done(request *r, task_result result)
{
    sp_error error;
    if (result == TASK_DONE)
        return;
    if (result == TASK_BUDGET_BUSY) {
        request_refuse_for_memory(r, ARENA_BUDGET_BUSY);
        return;
    }
    if (result == TASK_NO_THREAD)
        sp_fail(&error, API_OVERLOADED, NULL,
                "the system has no thread or descriptor to spare; try again");
    else if (r->client_left)
        sp_fail(&error, SP_STOPPED, NULL,
                "the work was stopped: the client closed its side of the connection");
    else
        sp_fail(&error, SP_STOPPED, NULL,
                "the work was stopped: it passed its deadline of %g s (--deadline)",
                r->server->config.deadline);
    request_refuse(r, &error);
}

/* ---- The questions that api_handle() asks ---- */

static bool may_stay_on_loop(void *context, double work)
{
    const request *r = context;
    return work <= MOST_WORK_ON_LOOP && clock_now() <= r->leave_loop;
}

static bool may_stay_on_worker(void *context, double work)
{
    request *r = context;
    return workers_proceed(workers_of(r), &r->task, work);
}

static bool may_help(void *context, int helper)
{
    return workers_have_spare_core(workers_of(context), helper);
}

/* ---- Watching a request while the workers have it ----
 * The daemon does not watch a suspended connection. */

static void on_deadline(uv_timer_t *handle)
{
    request *r = handle->data;
    workers_cancel(workers_of(r), &r->task);
}

static void on_hang_up(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    request *r = handle->data;
    uv_poll_stop(handle);
    r->client_left = true;
    workers_cancel(workers_of(r), &r->task);
}

static bool watch(request *r)
{
    uv_loop_t *uv = &r->connection->loop->uv;
    if (uv_poll_init(uv, &r->hang_up, r->connection->fd) != 0)
        return false;
    r->hang_up.data = r->timer.data = r;
    r->open_watches = 2;
    uv_poll_start(&r->hang_up, UV_DISCONNECT, on_hang_up);

    /* Timers count whole milliseconds from the loop's cached time, and must not be early. */
    uv_update_time(uv);
    double milliseconds = ceil(fmax(r->task.deadline - clock_now(), 0) * 1e3) + 1;
    uv_timer_init(uv, &r->timer);
    uv_timer_start(&r->timer, on_deadline, (uint64_t)milliseconds, 0);
    return true;
}

/* The daemon may free a connection that it has back, so the handles in it must be closed first. */
static void on_watch_closed(uv_handle_t *handle)
{
    request *r = handle->data;
    if (--r->open_watches > 0)
        return;
    r->stage = REQUEST_WORKED;
    connection_restart_timeout(r->connection);
    MHD_resume_connection(r->http);
    loop_pump(r->connection->loop); /* resuming does not wake the daemon */
}

void work_on_mail(uv_async_t *wake)
{
    loop *l = wake->data;
    for (;;) {
        task *j = workers_collect(&l->server->workers, &l->mailbox);
        if (!j)
            return;
        request *r = j->context;
        refuse_unless_done(r, j->result);
        r->client_left &=
            j->result == TASK_STOPPED; /* one that half-closed may yet read a result */
        uv_close((uv_handle_t *)&r->hang_up, on_watch_closed);
        uv_close((uv_handle_t *)&r->timer, on_watch_closed);
    }
}

static bool attempt_on_loop(request *r, double until)
{
    r->leave_loop = until;
    r->api.control.proceed = may_stay_on_loop;
    r->api.control.batches_charges = true;
    budget_set_thread_quota(r->arena.budget->limit / LOOP_DIVISOR);
    task_result result = attempt(r);
    budget_set_thread_quota(SIZE_MAX);
    return result == TASK_DONE;
}

bool work_begin(request *r)
{
    double now = clock_now(), seconds = r->server->config.deadline;
    if (attempt_on_loop(r, now + fmin(seconds, MOST_SECONDS_ON_LOOP)))
        return true;

    r->api.control.proceed = may_stay_on_worker;
    r->api.control.may_help = may_help;
    r->task = (task){.run = attempt,
                     .context = r,
                     .arena = &r->arena,
                     .deadline = now + seconds,
                     .mailbox = &r->connection->loop->mailbox};
    if (!watch(r)) {
        refuse_unless_done(r, TASK_NO_THREAD);
        return true;
    }
    r->stage = REQUEST_WORKING;
    MHD_suspend_connection(r->http);
    workers_submit(workers_of(r), &r->task);
    return false;
}
