/* The helper threads behind sp_threads. A helper joins a job when it can. The calling thread never
 * waits for one that has not joined, since a busy machine may not run it for many milliseconds. */
#ifndef SP_THREADS_H
#define SP_THREADS_H

#include "samepad/plan.h"

enum { SP_MOST_WORKERS = 256 };

/* How many workers a job is worth, with the calling thread. `work` is as for sp_plan_work(). With
 * more than one, the threads are the caller's until it returns them. */
int sp_take_threads(sp_threads *threads, int64_t pieces, double work);
void sp_return_threads(sp_threads *threads);

/* Each number from 1 to `workers` - 1 goes to at most one call of `help`, on a helper. */
void sp_invite_helpers(sp_threads *threads, int workers, void (*help)(void *job, int worker),
                       void *job);

/* Lets no more helpers join, and waits for the rest. Meanwhile it keeps calling `proceed` for
 * worker 0, which alone can stop the job, until that returns false. */
void sp_await_helpers(sp_threads *threads, bool (*proceed)(void *job, int worker), void *job);

/* Between these two, jobs follow each other closely, so the helpers stay awake. `work` is that of
 * all the jobs, and is the same in both calls. `threads` may be NULL. */
void sp_begin_series(sp_threads *threads, double work);
void sp_end_series(sp_threads *threads, double work);

#endif
