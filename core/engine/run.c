/* Running a plan: workers take pieces from a shared counter until none is left. */
#include "../arith.h"
#include "box.h"
#include "finish.h"
#include "memory.h"
#include "tiles.h"

#include <pthreadpool.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>
#include <stdlib.h>

/* In units of sp_plan_work(). */
#define WORK_PER_SPINNING_THREAD 0x1p19
#define WORK_PER_SLEEPING_THREAD 0x1p22 /* waking one takes tens of microseconds */
#define WORK_PER_REFERENCE_PIECE 0x1p24

struct sp_threads {
    pthreadpool_t pool;
    int count;
    bool spin;
    atomic_bool busy;
};

sp_threads *sp_threads_create(int count, bool spin)
{
    sp_threads *threads = count > 0 ? malloc(sizeof *threads) : NULL;
    if (!threads)
        return NULL;
    *threads = (sp_threads){pthreadpool_create((size_t)count), count, spin, false};
    if (threads->pool)
        return threads;
    free(threads);
    return NULL;
}

void sp_threads_destroy(sp_threads *threads)
{
    if (threads)
        pthreadpool_destroy(threads->pool);
    free(threads);
}

typedef struct job {
    sp_tile blank; /* what all tiles share */
    const sp_run_options *options;
    int64_t pieces;
    int64_t cells_per_piece; /* for the reference */
    _Atomic int64_t next, guarded, fell_back;
    atomic_bool stopped;
} job;

/* The pool orders memory with fences, which ThreadSanitizer cannot see. This tells it. */
static void hand_over(job *j)
{
#ifdef __SANITIZE_THREAD__
    __tsan_release(j);
    __tsan_acquire(j);
#else
    (void)j;
#endif
}

static void run_reference_piece(const job *j, int64_t piece)
{
    const sp_tile *tensors = &j->blank;
    const sp_problem *problem = &tensors->plan->problem;
    sp_operands operands = tensors->plan->operands;
    operands.input = tensors->input;
    int64_t end = sp_min((piece + 1) * j->cells_per_piece, problem->geometry.output_count);
    for (int64_t cell = piece * j->cells_per_piece; cell < end; cell++) {
        sp_trace trace = {0};
        sp_reference_cell(problem, &operands, cell, &trace);
        if (problem->op.byte_output)
            sp_to_bytes((uint8_t *)tensors->output + cell, &(float){(float)trace.value.f}, 1);
        else
            sp_store(problem->op.dtype, tensors->output, cell, trace.value);
        if (problem->op.index_order != SP_INDEX_NONE)
            tensors->indices[cell] = trace.index;
    }
}

static bool may_proceed(job *j, size_t worker)
{
    const sp_run_options *options = j->options;
    if (j->stopped)
        return false;
    if (!options->proceed || options->proceed(options->context, (int)worker))
        return true;
    if (worker == 0)
        j->stopped = true;
    return false;
}

/* Several passes interleave their outputs. */
static bool finishes_by_tile(const sp_plan *plan)
{
    return plan->pass_count == 1 && !plan->has_gaps;
}

static void work(void *context, size_t worker)
{
    job *j = context;
    hand_over(j);
    const sp_plan *plan = j->blank.plan;
    sp_run_stats stats = {0};
    sp_tile tile = j->blank;
    tile.scratch += worker * plan->scratch_bytes;
    tile.stats = &stats;
    int64_t passed = 0; /* tiles in the passes before tile.pass */
    while (j->next < j->pieces && may_proceed(j, worker)) {
        int64_t piece = j->next++;
        if (piece >= j->pieces)
            break;
        if (!plan->algorithm) {
            run_reference_piece(j, piece);
            continue;
        }
        for (; piece >= passed + tile.pass->tiles; tile.pass++)
            passed += tile.pass->tiles;
        sp_place_tile(&tile, piece - passed);
        plan->algorithm->run(&tile);
        if (j->options->epilogue && finishes_by_tile(plan))
            sp_finish_tile(&tile, j->options->epilogue);
    }
    j->guarded += stats.guarded;
    j->fell_back += stats.fell_back;
    hand_over(j);
}

/* Outputs that no tap reaches hold the bias alone. */
static void fill_gaps(const sp_plan *plan, void *output, void *scratch)
{
    const sp_problem *problem = &plan->problem;
    sp_dtype dtype = problem->op.dtype;
    int64_t channels = problem->geometry.out_channels;
    for (int64_t i = 0; i < channels; i++)
        sp_store(dtype, scratch, i,
                 sp_narrow(problem->value_type, sp_load(dtype, plan->operands.bias, i)));
    const sp_span spans[] = {
        {problem->op.batch, problem->output.batch, 0},
        {problem->output.batch / channels, problem->output.axes[problem->op.rank - 1], 0},
        {channels, problem->output.channel, 1},
    };
    sp_copy_box(plan->output.movers, plan->output.size, output, scratch, spans, 3);
}

/* Returns how many workers the job gets; with more than one, the threads are now taken. */
static int take_threads(sp_threads *threads, job *j)
{
    if (!threads || !may_proceed(j, 1))
        return 1;
    double share = threads->spin ? WORK_PER_SPINNING_THREAD : WORK_PER_SLEEPING_THREAD;
    double worth = j->blank.plan->work / share;
    int workers = (int)sp_min(j->pieces, worth < threads->count ? (int)worth : threads->count);
    return workers > 1 && !atomic_exchange(&threads->busy, true) ? workers : 1;
}

bool sp_plan_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                 const sp_run_options *options, sp_error *error)
{
    const sp_run_options chosen = options ? *options : (sp_run_options){0};
    const sp_geometry *geometry = &plan->problem.geometry;
    if (geometry->output_count == 0)
        return true;
    if (!input || !output || (!indices && plan->problem.op.index_order != SP_INDEX_NONE))
        return sp_fail(error, SP_VALUE_ERROR, NULL, "the input, output or indices are NULL");
    if (chosen.epilogue && plan->problem.op.byte_output)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "an output in bytes takes no epilogue");

    job j = {.blank = {plan, plan->passes, input, output, indices},
             .options = &chosen,
             .pieces = plan->tiles};
    if (!plan->algorithm) {
        double cell_work = plan->work / (double)geometry->output_count;
        j.cells_per_piece = 1 + (int64_t)(WORK_PER_REFERENCE_PIECE / cell_work);
        j.pieces = sp_ceil_div(geometry->output_count, j.cells_per_piece);
    }

    int workers = take_threads(chosen.threads, &j);
    int64_t bytes = sp_max(sp_times(workers, (int64_t)plan->scratch_bytes),
                           plan->has_gaps ? geometry->out_channels * plan->element_size : 1);
    j.blank.scratch = sp_allocate(&chosen.allocator, (size_t)bytes);
    if (j.blank.scratch) {
        if (plan->has_gaps)
            fill_gaps(plan, output, j.blank.scratch);
        hand_over(&j);
        if (workers > 1)
            pthreadpool_parallelize_1d(chosen.threads->pool, work, &j, (size_t)workers,
                                       chosen.threads->spin ? 0 : PTHREADPOOL_FLAG_YIELD_WORKERS);
        else
            work(&j, 0);
        hand_over(&j);
    }
    if (workers > 1)
        chosen.threads->busy = false;
    if (!j.blank.scratch)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for scratch space");
    sp_release(&chosen.allocator, j.blank.scratch);
    if (chosen.epilogue && !finishes_by_tile(plan) && !j.stopped)
        sp_finish(plan->problem.op.dtype, output, output, geometry->output_count, chosen.epilogue);

    if (chosen.stats) {
        chosen.stats->guarded += j.guarded;
        chosen.stats->fell_back += j.fell_back;
    }
    return !j.stopped || sp_fail(error, SP_STOPPED, NULL, "the run was stopped");
}
