/* Charges a job's work against its limits, times it, and asks its caller whether it may go on. */
#include "api/request/job.h"

#include "api/base/clock.h"

#include <assert.h>

/* With batches_charges, a small charge counts as ticks, so that several share one question to the
 * caller, who may read a clock to answer it. */
enum { WORK_PER_TICK = 16, TICKS_PER_CHARGE = TICKS_PER_CHECK / 32 };

static bool may_grow(void *job)
{
    return job_may_proceed(job);
}

void job_begin(api_job *job, const job_limits *limits, job_control control, arena *a)
{
    *job = (api_job){limits, control, a};
    a->may_grow = may_grow;
    a->context = job;
    job_add_time(job, NULL);
}

bool job_end(api_job *job, bool succeeded)
{
    arena *a = job->arena;
    a->may_grow = NULL;
    if (job->stopped)
        return job_may_proceed(job);
    if (a->state != ARENA_OK)
        return arena_explain_failure(a->budget, a->state, &job->error);
    return succeeded;
}

void job_rewind(api_job *job, const arena *mark)
{
    arena_rewind(job->arena, mark);
    job->run_count = 0; /* other text may come to lie where those runs did */
}

void *job_allocate_zeroed(api_job *job, size_t bytes)
{
    char *memory = arena_alloc(job->arena, bytes);
    for (slice s = {0}; memory && job_next_slice(job, &s, (int64_t)bytes);)
        memset(memory + s.first, 0, (size_t)(s.end - s.first));
    return job->stopped ? NULL : memory;
}

bool job_charge_work(api_job *job, double work)
{
    job->work += work;
    if (job->work > job->limits->max_work)
        return FAIL(job, SP_TOO_LARGE, NULL,
                    "the request needs the work of %.3g multiply-adds or more, over the limit of "
                    "%.3g (--max-work)",
                    job->work, job->limits->max_work);
    if (job->control.batches_charges && work < (double)WORK_PER_TICK * TICKS_PER_CHECK)
        return job_tick(job, TICKS_PER_CHARGE + (int64_t)(work / WORK_PER_TICK));
    return job_may_proceed(job);
}

bool job_may_proceed(api_job *job)
{
    if (!job->stopped && job->control.proceed)
        job->stopped = !job->control.proceed(job->control.context, job->work);
    job->ticks = job->stopped ? TICKS_PER_CHECK : 0;
    if (job->stopped)
        return FAIL(job, SP_STOPPED, NULL, "the work was stopped");
    return true;
}

bool job_next_slice(api_job *job, slice *s, int64_t total)
{
    assert(s->first <= s->end);
    s->first = s->end;
    s->end = total - s->first < TICKS_PER_CHECK ? total : s->first + TICKS_PER_CHECK;
    return s->first < total && job_tick(job, s->end - s->first);
}

bool job_copy(api_job *job, void *to, text from)
{
    for (slice s = {0}; job_next_slice(job, &s, (int64_t)from.size);)
        memcpy((char *)to + s.first, from.data + s.first, (size_t)(s.end - s.first));
    return !job->stopped;
}

bool job_check_tensor_size(api_job *job, const char *field, const char *what, int64_t count,
                           sp_dtype dtype)
{
    int64_t size = (int64_t)sp_dtype_size(dtype);
    if (count <= job->limits->max_tensor / size)
        return true;
    return FAIL(job, SP_TOO_LARGE, field,
                "%s would take %.0f bytes, over the limit of %" PRId64 " (--max-tensor)", what,
                (double)count * (double)size, job->limits->max_tensor);
}

void job_add_time(api_job *job, double *timer)
{
    double now = clock_now();
    if (timer)
        *timer += now - job->started;
    job->started = now;
}
