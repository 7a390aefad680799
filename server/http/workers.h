/* Runs jobs off the event loops, so that short jobs never wait for long ones to finish.
 *
 * No estimate tells the two apart reliably, so every job begins in a trial slot, which it may keep
 * for a few milliseconds. A job that outgrows its trial needs a long slot, and those go to the job
 * that has waited longest. There are as many slots of each kind as there are cores. */
#ifndef SERVER_HTTP_WORKERS_H
#define SERVER_HTTP_WORKERS_H

#include "api/base/arena.h"

#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

typedef enum job_result {
    JOB_DONE,
    JOB_STOPPED,   /* workers_proceed() said no */
    JOB_CROWDED,   /* others held the memory that it needed */
    JOB_NO_THREAD, /* the system refused to start one */
} job_result;

typedef enum slot_kind { SLOT_TRIAL, SLOT_LONG, SLOT_KINDS } slot_kind;

typedef struct job {
    /* The submitter sets these, and zeroes the rest. Unless `run` returns JOB_DONE, it must give
     * back the memory that it took, and it may be called again. */
    job_result (*run)(void *context);
    void *context;
    const arena *arena;      /* where `run` allocates */
    double deadline;         /* by clock_now() */
    struct mailbox *mailbox; /* where the job goes when it has ended */

    job_result result;
    atomic_bool cancelled;

    /* The workers' lock guards these. */
    enum { JOB_WAITING, JOB_HOLDS_SLOT, JOB_UNWINDING, JOB_ENDED } state;
    slot_kind slot;        /* the kind that it holds or waits for */
    struct worker *worker; /* the thread that is inside `run`, if any */
    uint64_t ticket;       /* its place in the queues; lower is earlier */
    bool was_crowded;      /* it has run out of memory in a long slot */
    TAILQ_ENTRY(job) link; /* in a queue or the mailbox */
} job;

typedef TAILQ_HEAD(job_list, job) job_list;

/* Carries ended jobs to one event loop, whose `wake` callback calls workers_collect(). */
typedef struct mailbox {
    uv_async_t wake;
    job_list jobs;
} mailbox;

typedef struct workers {
    int cores;
    budget *budget;
    atomic_int running, waiting; /* jobs; changed under the lock */

    pthread_mutex_t lock; /* guards the rest, and every mailbox's jobs */
    job_list queues[SLOT_KINDS];
    uint64_t next_ticket;
    int slots_taken[SLOT_KINDS];
    int parked;          /* jobs that wait inside workers_proceed() */
    size_t parked_bytes; /* what they have allocated in `run` */
    int crowded;         /* jobs that have was_crowded set, and have not ended */
    struct worker *idle; /* a stack */
    bool closing;
} workers;

/* Threads start only when jobs need them. */
void workers_init(workers *w, int cores, budget *memory);

/* Every job must have been collected. */
void workers_destroy(workers *w);

void workers_submit(workers *w, job *j);

/* Ends the job soon, whether it runs or waits. The submitter must call this at the deadline too,
 * since a job that waits does not watch the clock. */
void workers_cancel(workers *w, job *j);

/* Returns a job that has ended, or NULL. */
job *workers_collect(workers *w, mailbox *m);

/* `run` must call this every few milliseconds, with its estimate of all its work, and stop if it
 * returns false. It blocks while the job waits for a long slot. */
bool workers_proceed(workers *w, job *j, double work);

/* Whether a running job may also use the core of helper number `helper`, from 1. */
bool workers_have_spare_core(const workers *w, int helper);

#endif
