/* No lock is used, because the calling thread would have to wait for a helper that lost its core
 * while it held one. */
#include "core/engine/threads.h"

#include "core/base/arith.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* In units of sp_plan_work(). */
#define WORK_PER_POLLING_THREAD 0x1p19
#define WORK_PER_SLEEPING_THREAD 0x1p22 /* waking one takes tens of microseconds */

/* In nanoseconds. */
enum { HELPER_POLLS_FOR = 2000000, CALLER_POLLS_FOR = 300000, CALLER_NAP = 50000 };

/* sp_threads.seats counts both, so that a helper joins in one step. */
enum { FREE_SEAT = 1, TAKEN_SEAT = SP_MOST_WORKERS };

struct sp_threads {
    bool spin;
    atomic_bool busy, closing;
    atomic_int series; /* how many are under way */

    atomic_int seats;
    void (*help)(void *job, int worker); /* these two may be read only from a taken seat */
    void *job;

    atomic_int sleepers; /* that the alarm has not been posted for */
    sem_t alarm;

    int helper_count;
    pthread_t helpers[];
};

static int64_t nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool helpers_poll(const sp_threads *threads)
{
    return threads->spin || threads->series > 0;
}

static void wake_helpers(sp_threads *threads, int most)
{
    int sleepers = threads->sleepers;
    while (sleepers > 0 && most > 0) {
        if (atomic_compare_exchange_weak(&threads->sleepers, &sleepers, sleepers - 1)) {
            sem_post(&threads->alarm);
            sleepers--;
            most--;
        }
    }
}

/* ---- A helper ---- */

static bool is_called(const sp_threads *threads)
{
    return threads->seats % TAKEN_SEAT > 0 || threads->closing;
}

static void await_call(sp_threads *threads)
{
    int64_t end = nanoseconds_now() + HELPER_POLLS_FOR;
    while (helpers_poll(threads) && nanoseconds_now() < end) {
        if (is_called(threads))
            return;
        sched_yield();
    }
    threads->sleepers++;
    if (is_called(threads)) /* the caller may have counted the sleepers already */
        wake_helpers(threads, 1);
    while (sem_wait(&threads->alarm) != 0)
        continue; /* a signal interrupted it */
}

/* Returns the helper's number as a worker, or 0 if no seat is free. */
static int take_seat(sp_threads *threads)
{
    int seats = threads->seats;
    while (seats % TAKEN_SEAT > 0)
        if (atomic_compare_exchange_weak(&threads->seats, &seats, seats - FREE_SEAT + TAKEN_SEAT))
            return seats % TAKEN_SEAT;
    return 0;
}

static void *run_helper(void *context)
{
    sp_threads *threads = context;
    while (!threads->closing) {
        int worker = take_seat(threads);
        if (worker > 0) {
            threads->help(threads->job, worker);
            threads->seats -= TAKEN_SEAT;
        } else {
            await_call(threads);
        }
    }
    return NULL;
}

/* ---- The calling thread ---- */

sp_threads *sp_threads_create(int count, bool spin)
{
    if (count <= 0)
        return NULL;
    int helpers = (int)sp_min(count, SP_MOST_WORKERS) - 1;
    sp_threads *threads = malloc(sizeof *threads + (size_t)helpers * sizeof *threads->helpers);
    if (!threads)
        return NULL;
    *threads = (sp_threads){.spin = spin};
    sem_init(&threads->alarm, 0, 0);
    for (; threads->helper_count < helpers; threads->helper_count++) {
        if (pthread_create(&threads->helpers[threads->helper_count], NULL, run_helper, threads)) {
            sp_threads_destroy(threads);
            return NULL;
        }
    }
    return threads;
}

void sp_threads_destroy(sp_threads *threads)
{
    if (!threads)
        return;
    threads->closing = true;
    wake_helpers(threads, threads->helper_count);
    for (int i = 0; i < threads->helper_count; i++)
        pthread_join(threads->helpers[i], NULL);
    sem_destroy(&threads->alarm);
    free(threads);
}

int sp_take_threads(sp_threads *threads, int64_t pieces, double work)
{
    double worth =
        work / (helpers_poll(threads) ? WORK_PER_POLLING_THREAD : WORK_PER_SLEEPING_THREAD);
    int count = threads->helper_count + 1;
    int workers = (int)sp_min(pieces, worth < count ? (int)worth : count);
    return workers > 1 && !atomic_exchange(&threads->busy, true) ? workers : 1;
}

void sp_return_threads(sp_threads *threads)
{
    threads->busy = false;
}

void sp_invite_helpers(sp_threads *threads, int workers, void (*help)(void *job, int worker),
                       void *job)
{
    threads->help = help;
    threads->job = job;
    threads->seats = (workers - 1) * FREE_SEAT;
    wake_helpers(threads, workers - 1);
}

/* It does not yield while it polls: another process would keep the core for a whole time slice. */
void sp_await_helpers(sp_threads *threads, bool (*proceed)(void *job, int worker), void *job)
{
    threads->seats &= ~(TAKEN_SEAT - 1);
    int64_t end = nanoseconds_now() + CALLER_POLLS_FOR;
    bool proceeds = true;
    while (threads->seats > 0) {
        if (nanoseconds_now() < end)
            continue;
        nanosleep(&(struct timespec){.tv_nsec = CALLER_NAP}, NULL);
        if (proceeds)
            proceeds = proceed(job, 0);
    }
}

static bool is_worth_waking(const sp_threads *threads, double work)
{
    return threads && work >= 2 * WORK_PER_SLEEPING_THREAD;
}

void sp_begin_series(sp_threads *threads, double work)
{
    if (is_worth_waking(threads, work))
        threads->series++;
}

void sp_end_series(sp_threads *threads, double work)
{
    if (is_worth_waking(threads, work))
        threads->series--;
}
