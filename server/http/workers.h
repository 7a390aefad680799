/* Runs tasks off the event loops, so that short tasks never wait for long ones to finish.
 *
 * No estimate tells the two apart reliably, so every task begins in a trial slot, which it may keep
 * for a few milliseconds. A task that outgrows its trial needs a long slot, and those go to the
 * task that has waited longest. There are as many slots of each kind as there are cores. */
#ifndef SERVER_HTTP_WORKERS_H
#define SERVER_HTTP_WORKERS_H

#include "api/base/arena.h"

#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

typedef enum task_result {
    TASK_DONE,
    TASK_STOPPED,     /* workers_proceed() said no */
    TASK_BUDGET_BUSY, /* others held the memory that it needed */
    TASK_NO_THREAD,   /* the system refused to start one */
} task_result;

typedef enum slot_kind { SLOT_TRIAL, SLOT_LONG, SLOT_KINDS } slot_kind;

typedef struct task {
    /* The submitter sets these, and zeroes the rest. Unless `run` returns TASK_DONE, it must give
     * back the memory that it took, and it may be called again. */
    task_result (*run)(void *context);
    void *context;
    const arena *arena;      /* where `run` allocates */
    double deadline;         /* by clock_now() */
    struct mailbox *mailbox; /* where the task goes when it has ended */

    task_result result;
    atomic_bool cancelled;

    /* The workers' lock guards these. */
    enum { TASK_WAITING, TASK_HOLDS_SLOT, TASK_UNWINDING, TASK_ENDED } state;
    slot_kind slot;         /* the kind that it holds or waits for */
    struct worker *worker;  /* the thread that is inside `run`, if any */
    uint64_t ticket;        /* its place in the queues; lower is earlier */
    bool was_crowded;       /* it has run out of memory in a long slot */
    TAILQ_ENTRY(task) link; /* in a queue or the mailbox */
} task;

typedef TAILQ_HEAD(task_list, task) task_list;

/* Carries ended tasks to one event loop, whose `wake` callback calls workers_collect(). */
typedef struct mailbox {
    uv_async_t wake;
    task_list tasks;
} mailbox;

typedef struct workers {
    int cores;
    budget *budget;
    atomic_int running, waiting; /* tasks; changed under the lock */

    pthread_mutex_t lock; /* guards the rest, and every mailbox's tasks */
    task_list queues[SLOT_KINDS];
    uint64_t next_ticket;
    int slots_taken[SLOT_KINDS];
    int parked;          /* tasks that wait inside workers_proceed() */
    size_t parked_bytes; /* what they have allocated in `run` */
    int crowded;         /* tasks that have was_crowded set, and have not ended */
    struct worker *idle; /* a stack */
    bool closing;
} workers;

/* Threads start only when tasks need them. */
void workers_init(workers *w, int cores, budget *memory);

/* Every task must have been collected. */
void workers_destroy(workers *w);

void workers_submit(workers *w, task *j);

/* Ends the task soon, whether it runs or waits. The submitter must call this at the deadline too,
 * since a task that waits does not watch the clock. */
void workers_cancel(workers *w, task *j);

/* Returns a task that has ended, or NULL. */
task *workers_collect(workers *w, mailbox *m);

/* `run` must call this every few milliseconds, with its estimate of all its work, and stop if it
 * returns false. It blocks while the task waits for a long slot. */
bool workers_proceed(workers *w, task *j, double work);

/* Whether a running task may also use the core of helper number `helper`, from 1. */
bool workers_have_spare_core(const workers *w, int helper);

#endif
