/* One job: a request while it is being answered, whether it came over HTTP or not. A function that
 * takes a job and returns false or NULL has set its `error`, or has run out of memory, which the
 * arena remembers. */
#ifndef API_REQUEST_JOB_H
#define API_REQUEST_JOB_H

#include "api/base/text.h"
#include "api/request/errors.h"

#include <inttypes.h>

typedef struct job_limits {
    int64_t max_body;    /* bytes, also after inflating */
    int64_t max_tensor;  /* bytes of any input, padded input or output */
    double max_work;     /* in units of sp_plan_work() */
    sp_threads *threads; /* the threads that may help a job, or NULL */
    int thread_count;
} job_limits;

/* How the caller paces and stops a job. */
typedef struct job_control {
    /* Asked on the calling thread every few milliseconds at least, and before each large
     * allocation. `work` is the estimate of the whole job so far, in units of sp_plan_work(). It
     * may block. False stops the job. NULL never stops it. */
    bool (*proceed)(void *context, double work);
    /* Asked on any thread: whether helper number `worker`, from 1, may have a core of
     * job_limits.threads. NULL keeps the job on the calling thread. */
    bool (*may_help)(void *context, int worker);
    void *context;
    /* If true, a small charge of work need not ask `proceed`. Otherwise every charge asks it. */
    bool batches_charges;
} job_control;

/* Text without brackets or quotes, such as a flat list's numbers, and the commas in it. */
typedef struct scanned_run {
    const char *start, *stop;
    int64_t commas;
} scanned_run;

typedef struct api_job {
    const job_limits *limits;
    job_control control;
    arena *arena;
    sp_error error;
    bool stopped;            /* control.proceed has said no */
    int64_t ticks;           /* counted since control.proceed was last asked */
    double work;             /* charged so far */
    double progress;         /* the finished fraction of the latest computation */
    struct json_list *lists; /* the JSON lists whose shapes have been read */
    scanned_run runs[4];     /* the first long ones; each level of JSON passes over them again */
    int run_count;
    double started;         /* when job_add_time() was last called, in seconds */
    double decode, compute; /* the timers: seconds spent on reading and on computing */
} api_job;

/* Starts the job's clock. Until job_end(), the arena asks the job before it grows. */
void job_begin(api_job *job, const job_limits *limits, job_control control, arena *a);

/* Returns `succeeded`, unless the job was stopped or ran out of memory. Then any error that it has
 * may be only a symptom, so this sets the true one and returns false. */
bool job_end(api_job *job, bool succeeded);

/* Frees all that the arena gave out since `mark` was copied from it. */
void job_rewind(api_job *job, const arena *mark);

/* Sets the job's error from a code, a field, a format and its arguments. Its value is false. */
#define FAIL(job, ...) (sp_fail(&(job)->error, __VA_ARGS__), false)

/* Zeroed memory for `count` of what `pointer` points to. False if there is none. */
#define ALLOCATE(job, pointer, count)                                                              \
    (((pointer) = job_allocate_zeroed(job, (size_t)(count) * sizeof *(pointer))) != NULL)
void *job_allocate_zeroed(api_job *job, size_t bytes);

/* What common steps cost, in units of sp_plan_work(). */
enum { WORK_PER_BYTE_MOVED = 4, WORK_PER_SCANNED_BYTE = 64, WORK_PER_NUMBER_AS_TEXT = 1500 };

/* Call before doing `work`. Fails past the limit on work, or if the request must stop. */
bool job_charge_work(api_job *job, double work);

/* Fails if the job must stop. Once it has failed it always fails, and the reply is discarded. The
 * arena calls it too, before it takes a new block. */
bool job_may_proceed(api_job *job);

/* A tick is the handling of one byte or element, which takes some nanoseconds. */
enum { TICKS_PER_CHECK = 1 << 16 };

/* A cheap job_may_proceed(), for each turn of a loop whose length a client controls. */
static inline bool job_tick(api_job *job, int64_t ticks)
{
    job->ticks += ticks;
    return job->ticks < TICKS_PER_CHECK || job_may_proceed(job);
}

/* A part of a long range, for loops that are too tight to call job_tick() on each turn. */
typedef struct slice {
    int64_t first, end;
} slice;

/* Moves `s`, which starts zeroed, on to the next part of 0..total. Returns false at the end, or if
 * the job must stop. */
bool job_next_slice(api_job *job, slice *s, int64_t total);

/* A memcpy() that can be stopped. */
bool job_copy(api_job *job, void *to, text from);

/* Fails if `count` elements of `dtype` are past the limit on tensors. */
bool job_check_tensor_size(api_job *job, const char *field, const char *what, int64_t count,
                           sp_dtype dtype);

/* Adds the seconds since the last call, or since job_begin(), to *timer. A NULL timer only restarts
 * the clock. */
void job_add_time(api_job *job, double *timer);

#endif
