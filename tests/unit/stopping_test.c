/* Planning, running and tracing ask `proceed` often, whatever the op.
 * TEST_SEED draws other ops, TEST_ROUNDS multiplies how many, and TEST_SCALE multiplies how large
 * they may be and how long they may run. */
#include "core/ops/problem.h"
#include "quantized_draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* In seconds of a thread's CPU time. The aim is 5 ms; sanitizers make the kernels far slower. */
#define LONGEST_GAP 0.1

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* ---- Memory ---- */

/* Zeroed pages that cost nothing until they are touched, and are unmapped off the clock. */
typedef struct pages {
    char *start;
    size_t size, used;
} pages;

static pages map_pages(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert(start != MAP_FAILED);
    return (pages){start, size};
}

static void *take_pages(void *context, size_t bytes)
{
    pages *p = context;
    if (bytes > p->size - p->used)
        return NULL;
    char *block = p->start + p->used;
    p->used += (bytes + SP_ALIGNMENT - 1) / SP_ALIGNMENT * SP_ALIGNMENT;
    return block;
}

/* ---- Extreme ops ---- */

/* Small, or anywhere up to 2^bits on a logarithmic scale. */
static int64_t draw_extreme(rng *r, int bits)
{
    if (draw_one_in(r, 2))
        return draw_one_in(r, 2) ? 1 : draw_between(r, 1, 5);
    return (int64_t)exp2((draw_signed(r) + 1) / 2 * bits);
}

static void draw_extreme_axes(rng *r, sp_op *op)
{
    for (sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        *axis = (sp_axis){.input = draw_extreme(r, 31 / op->rank + 6),
                          .kernel = draw_extreme(r, 31 / op->rank + 2),
                          .stride = draw_one_in(r, 2) ? 1 : draw_extreme(r, 24),
                          .dilation = draw_one_in(r, 2) ? 1 : draw_extreme(r, 24)};
        if (sp_kind_info_of(op->kind)->is_adaptive)
            *axis = (sp_axis){axis->input, 1, 1, 1, .output = axis->kernel};
        else if (sp_kind_info_of(op->kind)->algorithms & 1U << SP_ALGORITHM_REGIONS &&
                 draw_one_in(r, 4))
            axis->kernel = axis->input;
        if (op->pad_mode == SP_PAD_EXPLICIT) {
            axis->before = draw_extreme(r, 28) - 1;
            axis->after = draw_extreme(r, 28) - 1;
        }
    }
}

/* Winograd takes nothing else, and other draws would never meet it. */
static void make_3x3(rng *r, sp_op *op)
{
    op->rank = 2;
    op->filter_layout = SP_TAPS_FIRST;
    op->channels = op->groups * (15 + draw_extreme(r, 11));
    op->out_channels = op->groups * (15 + draw_extreme(r, 13));
    for (int i = 0; i < 2; i++)
        op->axes[i] = (sp_axis){7 + draw_extreme(r, 14), 3, 1, draw_extreme(r, 5)};
}

/* A multiplier above 1 sends some rules through the scalar output stage. */
static void make_quantized(rng *r, sp_op *op)
{
    static const float scales[] = {0x1p-12F, 0x1p20F};
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    op->dtype = draw_one_in(r, 3) ? SP_INT16 : SP_INT8;
    op->input = (sp_operand){0};
    op->fill_value.i = 0;
    op->quantization = (sp_quantization){draw_quantized_rule(r, op->kind), 1, 1, .clamps = true};
    if (kind->is_convolution)
        op->quantization.filter_scales = (sp_channel_floats){&scales[draw_one_in(r, 4)], 1};
}

static sp_op draw_extreme_op(rng *r, sp_kind kind, int64_t most_bytes, sp_geometry *geometry_out)
{
    for (;;) {
        sp_op op = draw_op(r, kind, 1e6);
        bool depthwise = op.filter_layout == SP_TAPS_ONLY || !sp_kind_info_of(kind)->is_convolution;
        op.batch = draw_one_in(r, 2) ? 1 : draw_extreme(r, 26);
        op.groups = draw_extreme(r, 22);
        op.channels = op.groups * (depthwise ? 1 : draw_extreme(r, 24));
        op.out_channels = op.groups * (depthwise ? 1 : draw_extreme(r, 24));
        op.precision = draw_one_in(r, 8) ? SP_PRECISION_EXACT : op.precision;
        if (op.dtype == SP_FLOAT32 && draw_one_in(r, 8))
            op.input = (sp_operand){.has_dtype = true, .dtype = SP_UINT8};
        op.footprint = sp_kind_info_of(kind)->takes_footprint && draw_one_in(r, 3);
        draw_extreme_axes(r, &op);
        if (kind == SP_CONV && draw_one_in(r, 16))
            make_3x3(r, &op);
        if (sp_kind_info_of(kind)->reduce_quantized && draw_one_in(r, 3))
            make_quantized(r, &op);
        if (!sp_resolve(&op, geometry_out, NULL))
            continue;
        bool is_wide = op.index_order || op.quantization.rounding == SP_ROUND_NONE;
        int64_t most = most_bytes / (is_wide ? 8 : (int64_t)sp_dtype_size(op.dtype));
        if (geometry_out->input_count <= most && geometry_out->filter_count <= most &&
            geometry_out->output_count <= most)
            return op;
    }
}

/* Leaves it flat, or repeats 4 kB of weights, or of holes and zeros. */
static void fill_filter(rng *r, const sp_op *op, char *filter, int64_t count)
{
    int64_t size = (int64_t)sp_dtype_size(op->dtype), period = 4096 / size;
    if (draw_one_in(r, 4))
        return;
    char *pattern = draw_values(r, op->dtype, period, op->footprint ? SPARSE : ORDINARY);
    for (int64_t done = 0; done < count; done += period)
        memcpy(filter + done * size, pattern,
               (size_t)((count - done < period ? count - done : period) * size));
    free(pattern);
}

/* ---- The gaps between questions ---- */

typedef struct stopwatch {
    double start, last, allowed, longest_gap;
} stopwatch;

static bool note_gap(void *context, int worker)
{
    (void)worker;
    stopwatch *watch = context;
    double now = thread_seconds();
    watch->longest_gap = fmax(watch->longest_gap, now - watch->last);
    watch->last = now;
    return now - watch->start < watch->allowed;
}

static void restart(stopwatch *watch)
{
    watch->start = watch->last = thread_seconds();
}

static void ignore_tap(void *context, const sp_tap *tap)
{
    (void)context;
    (void)tap;
}

/* Plans, runs and traces, each for at most `allowed` seconds. Returns the longest gap. */
static double try_extreme_op(rng r, const sp_op *drawn, const sp_geometry *geometry,
                             int64_t most_bytes, double allowed, int *stops)
{
    pages memory = map_pages(12 * (size_t)most_bytes);
    char *tensors[5];
    for (int i = 0; i < 5; i++)
        tensors[i] = take_pages(&memory, (size_t)most_bytes);
    char *input = tensors[0], *filter = tensors[1], *output = tensors[2];
    sp_op masked = *drawn;
    masked.mask = (const uint8_t *)filter;
    bool has_mask = sp_kind_info_of(drawn->kind)->takes_footprint && draw_one_in(&r, 2);
    const sp_op *op = has_mask ? &masked : drawn;
    fill_filter(&r, op, filter, geometry->filter_count);
    sp_allocator allocator = {take_pages, NULL, &memory};
    sp_epilogue epilogue = {.other = tensors[4]};
    stopwatch watch = {.allowed = allowed};
    sp_error error = {0};

    restart(&watch);
    sp_plan_options planning = {allocator, .proceed = note_gap, .context = &watch};
    sp_plan *plan = sp_plan_create(op, filter, NULL, &planning, &error);
    note_gap(&watch, 0);
    if (plan) {
        restart(&watch);
        sp_run_options running = {allocator, .proceed = note_gap, .context = &watch,
                                  .epilogue = draw_one_in(&r, 3) ? &epilogue : NULL};
        sp_plan_run(plan, input, output, (int64_t *)tensors[3], &running, &error);
        note_gap(&watch, 0);
    }
    bool has_bad_index = op->kind == SP_MAX_UNPOOL && error.code == SP_VALUE_ERROR;
    cr_assert(error.code == SP_OK || error.code == SP_STOPPED || error.code == SP_NO_MEMORY ||
              has_bad_index);
    *stops += error.code == SP_STOPPED;

    restart(&watch);
    sp_trace trace = {draw_one_in(&r, 2) ? ignore_tap : NULL, &watch, .proceed = note_gap,
                      .indices = (int64_t *)tensors[3]};
    sp_trace_cell(op, input, filter, NULL, geometry->output_count / 2, &trace, NULL);
    note_gap(&watch, 0);
    sp_plan_destroy(plan);
    munmap(memory.start, memory.size);
    return watch.longest_gap;
}

Test(stopping, no_op_goes_long_without_asking)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    long scale = from_environment("TEST_SCALE", 1),
         rounds = 300 * from_environment("TEST_ROUNDS", 1);
    int64_t most_bytes = scale << 26;
    double allowed = 0.01 * (double)scale, worst = 0;
    int stops = 0;
    for (long i = 0; i < rounds; i++) {
        sp_geometry geometry;
        sp_op op = draw_extreme_op(&r, (sp_kind)(i % SP_KIND_COUNT), most_bytes, &geometry);
        double gap = try_extreme_op(r, &op, &geometry, most_bytes, allowed, &stops);
        /* The system's own pauses are charged to the thread too, but they do not repeat. */
        if (gap > worst)
            gap = fmin(gap, try_extreme_op(r, &op, &geometry, most_bytes, allowed, &(int){0}));
        cr_assert_leq(gap, LONGEST_GAP, "%.0f ms: %s", gap * 1e3, describe(&op));
        if (gap > worst)
            cr_log_info("%.2f ms: %s", gap * 1e3, describe(&op));
        worst = fmax(worst, gap);
    }
    cr_assert_geq(stops, rounds / 20, "too few ops were long enough to be stopped");
}

/* ---- Helpers ---- */

enum { CELLS = 2, PATIENCE = 20 };

/* Each of its outputs is a piece of work of its own, and is 1 for an input of ones. */
static sp_plan *plan_long_pieces(int64_t taps)
{
    sp_op op = {.kind = SP_AVG_POOL,
                .rank = 1,
                .batch = CELLS,
                .channels = 1,
                .axes = {{1, taps, 1, 1}},
                .pad_mode = SP_PAD_SAME,
                .fill = SP_FILL_WRAP,
                .precision = SP_PRECISION_EXACT};
    return sp_plan_create(&op, NULL, NULL, NULL, NULL);
}

typedef struct team {
    atomic_int helper_questions;
    int caller_questions;
} team;

/* Holds worker 0 back until the helper is well into a piece. */
static void await_helper(const team *t)
{
    while (t->helper_questions < PATIENCE)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static bool dismiss_helper(void *context, int worker)
{
    team *t = context;
    if (worker > 0)
        return ++t->helper_questions < PATIENCE;
    await_helper(t);
    return true;
}

Test(stopping, the_caller_finishes_a_dismissed_helpers_piece, .timeout = 60)
{
    sp_plan *plan = plan_long_pieces(1000000);
    float output[CELLS] = {0};
    team t = {0};
    sp_run_options options = {
        .threads = sp_threads_create(2, false), .proceed = dismiss_helper, .context = &t};
    cr_assert(sp_plan_run(plan, (float[CELLS]){1, 1}, output, NULL, &options, NULL));
    cr_assert(output[0] == 1 && output[1] == 1);
    cr_assert_eq(t.helper_questions, PATIENCE);
    sp_threads_destroy(options.threads);
    sp_plan_destroy(plan);
}

static bool stop_caller(void *context, int worker)
{
    team *t = context;
    if (worker > 0)
        return ++t->helper_questions > 0;
    await_helper(t);
    return ++t->caller_questions < PATIENCE;
}

Test(stopping, a_helper_stops_with_the_caller, .timeout = 60)
{
    sp_plan *plan = plan_long_pieces((int64_t)1 << 40);
    sp_error error;
    sp_run_options options = {
        .threads = sp_threads_create(2, false), .proceed = stop_caller, .context = &(team){0}};
    cr_assert_not(
        sp_plan_run(plan, (float[CELLS]){1, 1}, (float[CELLS]){0}, NULL, &options, &error));
    cr_assert_eq(error.code, SP_STOPPED);
    sp_threads_destroy(options.threads);
    sp_plan_destroy(plan);
}

static atomic_bool is_helper_held;

static void hold_thread(int signal)
{
    (void)signal;
    is_helper_held = true;
    while (is_helper_held)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

/* A signal handler holds the helper up, as a busy machine would. */
Test(stopping, a_run_does_not_wait_for_a_helper_that_has_not_joined, .timeout = 60)
{
    sp_plan *plan = plan_long_pieces(1000000);
    sp_run_options options = {.threads = sp_threads_create(2, false)};
    sigset_t only_for_helper;
    sigemptyset(&only_for_helper);
    sigaddset(&only_for_helper, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &only_for_helper, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = hold_thread}, NULL);
    kill(getpid(), SIGUSR2);
    while (!is_helper_held)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);

    float output[CELLS] = {0};
    cr_assert(sp_plan_run(plan, (float[CELLS]){1, 1}, output, NULL, &options, NULL));
    cr_assert(output[0] == 1 && output[1] == 1);
    is_helper_held = false;
    sp_threads_destroy(options.threads);
    sp_plan_destroy(plan);
}

/* ---- Work that grows no faster than the job ---- */

static bool count_question(void *context, int worker)
{
    (void)worker;
    return --*(int *)context > 0;
}

/* Questions come at a steady rate of work, so their number measures it without a clock. */
static void expect_ones_after_little_work(sp_op op)
{
    sp_geometry geometry;
    cr_assert(sp_resolve(&op, &geometry, NULL));
    float *input = fill_values(SP_FLOAT32, geometry.input_count, 1);
    float *filter = fill_values(SP_FLOAT32, geometry.filter_count, 1);
    float *output = fill_values(SP_FLOAT32, geometry.output_count, 0);
    sp_plan *plan = sp_plan_create(&op, filter, NULL, NULL, NULL);
    cr_assert_leq(sp_plan_work(plan), 1e10, "%s", describe(&op));
    sp_run_options options = {.proceed = count_question, .context = &(int){5000}};
    cr_assert(sp_plan_run(plan, input, output, NULL, &options, NULL), "%s", describe(&op));
    for (int64_t i = 0; i < geometry.output_count; i++)
        if (output[i] != 1)
            cr_assert_fail("%g: %s", output[i], describe(&op));
    sp_plan_destroy(plan);
    free(input);
    free(filter);
    free(output);
}

Test(stopping, huge_windows_and_strides_take_linear_work)
{
    sp_op op = {.kind = SP_CONV_TRANSPOSE,
                .rank = 1,
                .batch = 1,
                .channels = 1,
                .out_channels = 1,
                .groups = 1,
                .axes = {{1, 60000, 60000, 1}}};
    expect_ones_after_little_work(op);
    op.kind = SP_MAX_POOL;
    op.pad_mode = SP_PAD_SAME;
    op.axes[0] = (sp_axis){2000000, 1000000, 3, 1};
    expect_ones_after_little_work(op);
    op.precision = SP_PRECISION_EXACT;
    op.axes[0] = (sp_axis){1, 2000000000, 1, 1};
    expect_ones_after_little_work(op);
}
