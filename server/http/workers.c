/* Queues tasks for trial slots and long slots, and runs them on threads that start when they are
 * needed. */
#include "server/http/workers.h"

#include "api/base/clock.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

#define TRIAL_SECONDS 0.015  /* of the thread's CPU time */
#define MOST_TRIAL_WORK 1e10 /* no core does this much within a trial */
#define MEMORY_WAIT_SECONDS 0.25

enum {
    MEMORY_RETRY_MS = 5,
    STACK_BYTES = 2 << 20,
    MOST_PARKED = 64,
    /* Fractions of the memory budget. The rest is there for the tasks in long slots. */
    TRIAL_DIVISOR = 4,  /* all tasks on trial together */
    PARKED_DIVISOR = 8, /* all parked tasks together */
};

typedef struct worker {
    workers *workers;
    pthread_t thread;
    pthread_cond_t wake;
    task *task;          /* NULL while idle */
    struct worker *next; /* on the idle stack */

    /* When the current run began. Only the thread itself uses these. */
    double started, started_cpu;
    size_t started_bytes;
} worker;

static double thread_cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static bool is_wanted(const task *j)
{
    return !j->cancelled && clock_now() <= j->deadline;
}

/* ---- Queues and slots. Every function here needs the lock. ---- */

static worker *start_worker(workers *w);

static void enqueue(workers *w, task *j, slot_kind slot)
{
    j->state = TASK_WAITING;
    j->slot = slot;
    task *ahead = TAILQ_LAST(&w->queues[slot], task_list);
    while (ahead && ahead->ticket > j->ticket) /* trials do not end in the order of arrival */
        ahead = TAILQ_PREV(ahead, task_list, link);
    if (ahead)
        TAILQ_INSERT_AFTER(&w->queues[slot], ahead, j, link);
    else
        TAILQ_INSERT_HEAD(&w->queues[slot], j, link);
    w->waiting++;
}

static void dequeue(workers *w, task *j)
{
    assert(j->state == TASK_WAITING);
    TAILQ_REMOVE(&w->queues[j->slot], j, link);
    w->waiting--;
}

static void take_slot(workers *w, task *j, slot_kind slot)
{
    j->state = TASK_HOLDS_SLOT;
    j->slot = slot;
    w->slots_taken[slot]++;
    w->running++;
}

static void release_slot(workers *w, task *j)
{
    assert(j->state == TASK_HOLDS_SLOT);
    j->state = TASK_UNWINDING;
    w->slots_taken[j->slot]--;
    w->running--;
}

static void end_task(workers *w, task *j, task_result result)
{
    j->state = TASK_ENDED;
    j->result = result;
    w->crowded -= j->was_crowded;
    TAILQ_INSERT_TAIL(&j->mailbox->tasks, j, link);
    uv_async_send(&j->mailbox->wake);
}

static worker *find_worker(workers *w)
{
    worker *idle = w->idle;
    if (!idle)
        return start_worker(w);
    w->idle = idle->next;
    return idle;
}

/* Gives a waiting task the slot that it waits for, and a thread unless it is parked on one. */
static void grant(workers *w, task *j)
{
    dequeue(w, j);
    if (!j->worker)
        j->worker = find_worker(w);
    if (!j->worker) {
        end_task(w, j, TASK_NO_THREAD);
        return;
    }
    take_slot(w, j, j->slot);
    j->worker->task = j;
    pthread_cond_signal(&j->worker->wake);
}

static void fill_slots(workers *w)
{
    for (int slot = 0; slot < SLOT_KINDS; slot++)
        while (w->slots_taken[slot] < w->cores && !TAILQ_EMPTY(&w->queues[slot]))
            grant(w, TAILQ_FIRST(&w->queues[slot]));
}

/* Long tasks tend to come in bursts. After one, the newest arrival is tried next, so that a short
 * task does not wait for the trials of a whole burst. Short tasks alone keep their order. */
static void end_trial(workers *w, task *j)
{
    release_slot(w, j);
    if (!TAILQ_EMPTY(&w->queues[SLOT_TRIAL]))
        grant(w, TAILQ_LAST(&w->queues[SLOT_TRIAL], task_list));
    fill_slots(w);
}

/* A parked task keeps its thread and its memory, which must not be what a running task lacks. */
static bool may_park(workers *w, size_t bytes)
{
    if (w->parked >= MOST_PARKED || w->crowded > 0)
        return false;
    if (w->parked_bytes + bytes > w->budget->limit / PARKED_DIVISOR)
        return false;
    return budget_used(w->budget) <= w->budget->limit / 2;
}

/* Returns when the task has a long slot or has been cancelled. */
static void park(workers *w, task *j, size_t bytes)
{
    enqueue(w, j, SLOT_LONG);
    w->parked++;
    w->parked_bytes += bytes;
    while (j->state == TASK_WAITING)
        pthread_cond_wait(&j->worker->wake, &w->lock);
    w->parked--;
    w->parked_bytes -= bytes;
}

/* Decides what becomes of a task whose `run` has returned. */
static void settle(workers *w, task *j, task_result result)
{
    bool had_long_slot = j->slot == SLOT_LONG;
    if (j->state == TASK_HOLDS_SLOT)
        release_slot(w, j);
    j->worker = NULL;

    /* Tasks on trial or parked may have held the memory, so a task gets a second turn. Until that
     * has ended no task parks, and those that are parked now are ahead of it in the queue. */
    bool is_final = result == TASK_DONE || (result == TASK_BUDGET_BUSY && j->was_crowded);
    if (is_final) {
        end_task(w, j, result);
    } else if (!is_wanted(j)) {
        end_task(w, j, TASK_STOPPED);
    } else {
        if (result == TASK_BUDGET_BUSY && had_long_slot) {
            j->was_crowded = true;
            w->crowded++;
            j->ticket = w->next_ticket++;
        }
        enqueue(w, j, SLOT_LONG);
    }
    fill_slots(w);
}

/* ---- Threads ---- */

static task_result run_task(worker *self, task *j)
{
    self->started = clock_now();
    self->started_cpu = thread_cpu_seconds();
    self->started_bytes = j->arena->held;

    /* A task that wants more on trial is crowded out, and so runs again in a long slot. */
    const workers *w = self->workers;
    size_t trial_bytes = w->budget->limit / TRIAL_DIVISOR / (size_t)w->cores;
    budget_set_thread_quota(j->slot == SLOT_TRIAL ? trial_bytes : SIZE_MAX);
    return is_wanted(j) ? j->run(j->context) : TASK_STOPPED;
}

/* A task's memory outlives its slot until its reply has gone, so the next task may find it taken.
 */
static task_result run_retrying_for_memory(worker *self, task *j)
{
    task_result result = run_task(self, j);
    double until = self->started + MEMORY_WAIT_SECONDS;
    while (result == TASK_BUDGET_BUSY && j->was_crowded && clock_now() < until) {
        uv_sleep(MEMORY_RETRY_MS);
        result = run_task(self, j);
    }
    return result;
}

static void *serve_jobs(void *context)
{
    worker *self = context;
    workers *w = self->workers;
    pthread_mutex_lock(&w->lock);
    while (!w->closing) {
        task *j = self->task;
        if (!j) {
            pthread_cond_wait(&self->wake, &w->lock);
            continue;
        }
        pthread_mutex_unlock(&w->lock);
        task_result result = run_retrying_for_memory(self, j);
        pthread_mutex_lock(&w->lock);

        /* On top of the stack, this thread gets the next task without a context switch. */
        self->task = NULL;
        self->next = w->idle;
        w->idle = self;
        settle(w, j, result);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static worker *start_worker(workers *w)
{
    worker *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return NULL;
    *fresh = (worker){.workers = w, .wake = PTHREAD_COND_INITIALIZER};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&fresh->thread, &attributes, serve_jobs, fresh);
    pthread_attr_destroy(&attributes);
    if (failure) {
        free(fresh);
        return NULL;
    }
    return fresh;
}

/* ---- For the event loops ---- */

void workers_init(workers *w, int cores, budget *memory)
{
    *w = (workers){.cores = cores, .budget = memory, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int slot = 0; slot < SLOT_KINDS; slot++)
        TAILQ_INIT(&w->queues[slot]);
}

void workers_destroy(workers *w)
{
    pthread_mutex_lock(&w->lock);
    assert(w->running == 0 && w->waiting == 0);
    w->closing = true;
    pthread_mutex_unlock(&w->lock);
    for (worker *idle = w->idle, *next; idle; idle = next) {
        next = idle->next;
        pthread_cond_signal(&idle->wake);
        pthread_join(idle->thread, NULL);
        free(idle);
    }
    pthread_mutex_destroy(&w->lock);
}

void workers_submit(workers *w, task *j)
{
    pthread_mutex_lock(&w->lock);
    j->ticket = w->next_ticket++;
    enqueue(w, j, SLOT_TRIAL);
    fill_slots(w);
    pthread_mutex_unlock(&w->lock);
}

void workers_cancel(workers *w, task *j)
{
    pthread_mutex_lock(&w->lock);
    j->cancelled = true;
    if (j->state == TASK_WAITING) {
        dequeue(w, j);
        if (j->worker) {
            j->state = TASK_UNWINDING;
            pthread_cond_signal(&j->worker->wake);
        } else {
            end_task(w, j, TASK_STOPPED);
        }
    }
    pthread_mutex_unlock(&w->lock);
}

task *workers_collect(workers *w, mailbox *m)
{
    pthread_mutex_lock(&w->lock);
    task *j = TAILQ_FIRST(&m->tasks);
    if (j)
        TAILQ_REMOVE(&m->tasks, j, link);
    pthread_mutex_unlock(&w->lock);
    return j;
}

/* ---- For running tasks ---- */

static bool has_outgrown_trial(const worker *self, double work)
{
    if (work > MOST_TRIAL_WORK)
        return true;
    if (clock_now() - self->started <= TRIAL_SECONDS) /* CPU time costs a system call */
        return false;
    return thread_cpu_seconds() - self->started_cpu > TRIAL_SECONDS;
}

bool workers_proceed(workers *w, task *j, double work)
{
    /* No other thread changes a task while it runs, so reading it needs no lock. */
    if (j->state != TASK_HOLDS_SLOT || !is_wanted(j))
        return false;
    const worker *self = j->worker;
    if (j->slot == SLOT_LONG || !has_outgrown_trial(self, work))
        return true;

    size_t held = j->arena->held;
    size_t bytes = held > self->started_bytes ? held - self->started_bytes : 0;
    budget_set_thread_quota(SIZE_MAX);
    pthread_mutex_lock(&w->lock);
    end_trial(w, j);
    if (w->slots_taken[SLOT_LONG] < w->cores)
        take_slot(w, j, SLOT_LONG);
    else if (!j->cancelled && may_park(w, bytes))
        park(w, j, bytes);
    bool has_slot = j->state == TASK_HOLDS_SLOT;
    pthread_mutex_unlock(&w->lock);
    return has_slot;
}

bool workers_have_spare_core(const workers *w, int helper)
{
    return helper + w->running + w->waiting <= w->cores;
}
