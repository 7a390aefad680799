/* Running a plan: each worker takes the pieces of its own share, and then what is left of the
 * others. */
#include "core/engine/run.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/engine/threads.h"
#include "core/engine/tiling/patch.h"
#include "core/engine/tiling/tiles.h"
#include "core/kernels/box.h"
#include "core/ops/indices.h"
#include "core/ops/output_stage.h"

#include <assert.h>
#include <stdatomic.h>

#define WORK_PER_REFERENCE_PIECE 0x1p24 /* in units of sp_plan_work() */

enum { NO_PIECE = -1, STEPS_PER_BIAS = 64, STACK_SCRATCH_BYTES = 8 << 10 };

/* Neighbouring pieces. In a network, a worker then mostly reads what it wrote in the layer before,
 * which is in its own cache. */
typedef struct share {
    _Alignas(SP_ALIGNMENT) _Atomic int64_t next;
    int64_t end;
    int64_t unfinished; /* the piece that its worker left the run in, or NO_PIECE */
} share;

typedef struct job {
    sp_tile shared; /* what all tiles share */
    const sp_run_options *options;
    const sp_activation *activation;
    sp_piece_function *function; /* if set, it does the pieces, and there is no plan */
    const void *context;
    int64_t pieces;
    int64_t cells_per_piece; /* for the reference */
    int workers;
    share *shares; /* by worker */
    _Atomic int64_t guarded, fell_back;
    atomic_bool stopped, found_bad_index;
} job;

static void run_reference_piece(const job *j, const sp_tile *tensors, int64_t piece)
{
    const sp_problem *problem = &tensors->plan->problem;
    sp_operand_data operands = tensors->plan->operands;
    operands.input = tensors->input;
    operands.indices = tensors->indices;
    int64_t end = sp_min((piece + 1) * j->cells_per_piece, problem->geometry.output_count);
    for (int64_t cell = piece * j->cells_per_piece; cell < end; cell++) {
        sp_trace trace = {0};
        sp_reference_cell(problem, &operands, cell, &trace, tensors->meter);
        if (tensors->meter->stopped)
            return;
        sp_store_output(problem, tensors->epilogue, tensors->output, cell, trace.value);
        if (problem->op.index_order != SP_INDEX_NONE && !problem->kind->reads_indices)
            tensors->indices[cell] = trace.index;
    }
}

/* Each worker may still be busy with the last piece that it took. */
static double finished_fraction(const job *j)
{
    int64_t left = j->workers;
    for (int i = 0; i < j->workers; i++)
        left += sp_max(j->shares[i].end - j->shares[i].next, 0);
    return (double)sp_max(j->pieces - left, 0) / (double)j->pieces;
}

static bool may_proceed(void *context, int worker)
{
    job *j = context;
    const sp_run_options *options = j->options;
    if (j->stopped)
        return false;
    if (worker == 0 && options->progress)
        *options->progress = finished_fraction(j);
    if (!options->proceed || options->proceed(options->context, worker))
        return true;
    if (worker == 0)
        j->stopped = true;
    return false;
}

/* Where in a run the epilogue is applied. */
typedef enum epilogue_time {
    NO_EPILOGUE,
    BEFORE_STORING, /* by the reference, or on a canvas that is then narrowed */
    AFTER_EACH_TILE,
    AFTER_ALL_TILES, /* several passes interleave their outputs */
} epilogue_time;

static epilogue_time time_epilogue(const job *j)
{
    const sp_plan *plan = j->shared.plan;
    if (!j->options->epilogue && !j->activation)
        return NO_EPILOGUE;
    if (!plan->algorithm || sp_narrows_output(plan))
        return BEFORE_STORING;
    return plan->pass_count == 1 && !plan->has_gaps ? AFTER_EACH_TILE : AFTER_ALL_TILES;
}

typedef struct worker {
    job *job;
    sp_meter meter;
    const sp_pass *pass; /* of its last piece */
    int64_t passed;      /* tiles in the passes before that one */
} worker;

static worker make_worker(job *j, int number)
{
    return (worker){j, {may_proceed, j, number}, j->shared.pass};
}

/* A quantized max pool runs on the algorithms of any other, which know no clamp. */
static void clamp_maxima(const sp_tile *tile)
{
    const sp_problem *problem = &tile->plan->problem;
    const sp_quantization *q = &problem->op.quantization;
    if (q->clamps && problem->kind->reduction == SP_WINDOW_MAX)
        sp_finish_tile(tile, (sp_finishing){&(sp_epilogue){
                                 .clips = true, .low.i = q->low, .high.i = q->high}});
}

static void run_tile(const job *j, sp_tile *tile)
{
    const sp_algorithm *algorithm = tile->plan->algorithm;
    sp_finishing after = {0};
    if (time_epilogue(j) == AFTER_EACH_TILE)
        after = (sp_finishing){j->options->epilogue, j->activation};
    if (after.epilogue && algorithm->takes_epilogue &&
        algorithm->takes_epilogue(tile, after.epilogue)) {
        const sp_view canvas = sp_canvas_open(tile);
        if (sp_is_output(tile, &canvas)) {
            tile->epilogue = after.epilogue;
            after.epilogue = NULL;
        }
    }
    algorithm->run(tile);
    clamp_maxima(tile);
    if (after.epilogue || after.activation)
        sp_finish_tile(tile, after);
}

/* Returns false if it was stopped before the piece was done. */
static bool run_piece(worker *w, int64_t piece)
{
    job *j = w->job;
    if (j->function) {
        j->function(j->context, piece, &w->meter);
        return !w->meter.stopped;
    }
    const sp_plan *plan = j->shared.plan;
    sp_run_stats stats = {0};
    sp_tile tile = j->shared;
    tile.scratch += (size_t)w->meter.worker * plan->scratch_bytes;
    tile.stats = &stats;
    bool found_bad_index = false;
    tile.found_bad_index = &found_bad_index;
    tile.meter = &w->meter;
    if (!plan->algorithm) {
        run_reference_piece(j, &tile, piece);
        return !w->meter.stopped;
    }
    while (piece < w->passed)
        w->passed -= (--w->pass)->tiles;
    for (; piece >= w->passed + w->pass->tiles; w->pass++)
        w->passed += w->pass->tiles;
    assert(w->pass < plan->passes + plan->pass_count);
    tile.pass = w->pass;
    sp_place_tile(&tile, piece - w->passed);
    run_tile(j, &tile);
    if (w->meter.stopped)
        return false;
    if (found_bad_index)
        j->found_bad_index = true;
    if (stats.guarded > 0) {
        j->guarded += stats.guarded;
        j->fell_back += stats.fell_back;
    }
    return true;
}

static void take_pieces(void *context, int number)
{
    job *j = context;
    worker w = make_worker(j, number);
    for (int i = 0; i < j->workers; i++) {
        share *s = &j->shares[(number + i) % j->workers];
        while (s->next < s->end && sp_may_proceed(&w.meter)) {
            int64_t piece = s->next++;
            if (piece < s->end && !run_piece(&w, piece))
                j->shares[number].unfinished = piece;
        }
    }
}

static void run_all_pieces(job *j)
{
    if (j->workers == 1) {
        take_pieces(j, 0);
        return;
    }
    sp_invite_helpers(j->options->threads, j->workers, take_pieces, j);
    take_pieces(j, 0);
    sp_await_helpers(j->options->threads, may_proceed, j);
    worker w = make_worker(j, 0);
    for (int i = 1; i < j->workers; i++)
        if (j->shares[i].unfinished != NO_PIECE && sp_may_proceed(&w.meter))
            run_piece(&w, j->shares[i].unfinished);
}

/* Outputs that no tap reaches hold the bias alone. */
static void fill_gaps(const sp_plan *plan, void *output, void *scratch, sp_meter *meter)
{
    const sp_problem *problem = &plan->problem;
    int64_t channels = problem->geometry.out_channels;
    for (int64_t i = 0; i < channels && sp_spend(meter, STEPS_PER_BIAS); i++)
        sp_store_output(problem, NULL, scratch, i,
                        sp_output_of_no_taps(problem, plan->operands.bias, i));
    const sp_span spans[] = {
        {problem->op.batch, problem->output.batch, 0},
        {problem->output.batch / channels, problem->output.axes[problem->op.rank - 1], 0},
        {channels, problem->output.channel, 1},
    };
    sp_copy_box(meter, plan->output.copy_kernels, plan->output.size, output, scratch, spans, 3);
}

/* `shares` has room for SP_MOST_WORKERS. */
static void hire_workers(job *j, share *shares, double work)
{
    sp_threads *threads = j->options->threads;
    j->workers = threads && may_proceed(j, 1) ? sp_take_threads(threads, j->pieces, work) : 1;
    j->shares = shares;
    int64_t first = 0;
    for (int i = 0; i < j->workers; i++) {
        int64_t end = first + sp_ceil_div(j->pieces - first, j->workers - i);
        shares[i] = (share){first, end, NO_PIECE};
        first = end;
    }
}

static void release_workers(const job *j)
{
    if (j->workers > 1)
        sp_return_threads(j->options->threads);
}

/* Returns false if there is no memory for scratch space. */
static bool run_job(job *j)
{
    const sp_plan *plan = j->shared.plan;
    const sp_run_options *options = j->options;
    const sp_geometry *geometry = &plan->problem.geometry;
    int64_t bytes = sp_max(sp_times(j->workers, (int64_t)plan->scratch_bytes),
                           plan->has_gaps ? geometry->out_channels * plan->output.size : 0);
    size_t total = (size_t)sp_round_up(bytes, SP_ALIGNMENT);
    /* For a tiny op, an allocation would take a quarter of the time. */
    _Alignas(SP_ALIGNMENT) char on_stack[STACK_SCRATCH_BYTES];
    char *scratch = total <= sizeof on_stack ? on_stack : sp_allocate(&options->allocator, total);
    if (!scratch)
        return false;
    j->shared.scratch = scratch;

    sp_meter meter = {may_proceed, j, 0};
    if (plan->has_gaps)
        fill_gaps(plan, j->shared.output, scratch, &meter);
    run_all_pieces(j);
    if (time_epilogue(j) == AFTER_ALL_TILES && sp_may_proceed(&meter))
        sp_finish_run(&meter, plan, j->shared.output, 0, geometry->output_count,
                      (sp_finishing){options->epilogue, j->activation});
    if (time_epilogue(j) == BEFORE_STORING && j->activation)
        sp_finish_run(&meter, plan, j->shared.output, 0, geometry->output_count,
                      (sp_finishing){.activation = j->activation});
    if (scratch != on_stack)
        sp_release(&options->allocator, scratch);
    return true;
}

/* Reports the first bad index, whichever one a worker came upon. */
static bool check_indices(job *j, sp_error *error)
{
    const sp_plan *plan = j->shared.plan;
    const sp_op *op = &plan->problem.op;
    if (!plan->problem.kind->reads_indices || (plan->algorithm && !j->found_bad_index))
        return true;
    sp_meter meter = {may_proceed, j, 0};
    for (int64_t plane = 0; plane < op->batch * op->channels && !meter.stopped; plane++)
        if (!sp_check_indices(&plan->problem, j->shared.indices, plane / op->channels,
                              plane % op->channels, &meter, error))
            return false;
    return true;
}

bool sp_run_pieces(const sp_run_options *options, int64_t pieces, double work,
                   sp_piece_function *function, const void *context)
{
    job j = {.options = options, .function = function, .context = context, .pieces = pieces};
    share shares[SP_MOST_WORKERS];
    hire_workers(&j, shares, work);
    run_all_pieces(&j);
    release_workers(&j);
    return !j.stopped;
}

bool sp_plan_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                 const sp_run_options *options, sp_error *error)
{
    return sp_plan_run_with(plan, input, output, indices, options, NULL, error);
}

bool sp_plan_run_with(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                      const sp_run_options *options, const sp_activation *activation,
                      sp_error *error)
{
    const sp_run_options chosen = options ? *options : (sp_run_options){0};
    const sp_geometry *geometry = &plan->problem.geometry;
    if (geometry->output_count == 0)
        return true;
    if (!input || !output || (!indices && plan->problem.op.index_order != SP_INDEX_NONE))
        return sp_fail(error, SP_VALUE_ERROR, NULL, "the input, output or indices are NULL");

    job j = {.shared = {plan, plan->passes, input, output, indices},
             .options = &chosen,
             .activation = activation,
             .pieces = plan->tiles};
    if (time_epilogue(&j) == BEFORE_STORING)
        j.shared.epilogue = chosen.epilogue;
    if (!plan->algorithm) {
        double cell_work = plan->work / (double)geometry->output_count;
        j.cells_per_piece = 1 + (int64_t)(WORK_PER_REFERENCE_PIECE / cell_work);
        j.pieces = sp_ceil_div(geometry->output_count, j.cells_per_piece);
    }

    share shares[SP_MOST_WORKERS];
    hire_workers(&j, shares, plan->work);
    bool had_memory = run_job(&j);
    release_workers(&j);
    if (!had_memory)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for scratch space");

    if (chosen.stats) {
        chosen.stats->guarded += j.guarded;
        chosen.stats->fell_back += j.fell_back;
    }
    if (!check_indices(&j, error))
        return false;
    if (j.stopped)
        return sp_fail(error, SP_STOPPED, NULL, "the run was stopped");
    if (chosen.progress)
        *chosen.progress = 1;
    return true;
}
