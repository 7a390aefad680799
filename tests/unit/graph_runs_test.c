/* Threads, stopping and failed allocations, for each kind of node that does work of its own. */
#include "draw.h"
#include "graph_support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { NODE_CASES = 14 };

static const sp_scaling scalings[] = {{0.5F, 3}, {0.25F, -4}};

/* `x` is a float32 matrix. No output is larger than twice that. */
static sp_value define_case(sp_graph *g, sp_value x, int number)
{
    static const float scales[] = {0.5F, 3};
    static const int64_t indices[] = {1, 0};
    const sp_quantized fixed = {SP_IN_FIXED_POINT, scalings, {1 / 256.0F, -128}};
    sp_value bytes = NODE(g, SP_NODE_CAST, INPUTS(x), .cast = {SP_INT8});
    sp_value turned = NODE(g, SP_NODE_TRANSPOSE, INPUTS(x), .transpose = {{1, 0}});
    sp_value factors = sp_graph_constant(g, SP_FLOAT32, (sp_shape){1, {2}}, scales);
    sp_value rows = NODE(g, SP_NODE_GATHER,
                         INPUTS(x, sp_graph_constant(g, SP_INT64, (sp_shape){1, {2}}, indices)));
    const sp_value cases[NODE_CASES] = {
        NODE(g, SP_NODE_FUNCTION, INPUTS(turned), .function = {SP_FUNCTION_GELU}),
        NODE(g, SP_NODE_REDUCE, INPUTS(x), .axes = {1, {0}}),
        NODE(g, SP_NODE_REDUCE, INPUTS(x)),
        NODE(g, SP_NODE_SOFTMAX, INPUTS(x)),
        NODE(g, SP_NODE_LAYER_NORM, INPUTS(x, x, x), .axes = {1, {1}}),
        NODE(g, SP_NODE_LOCAL_NORM, INPUTS(x), .local_norm = {1, 0, 1, 1, 1, 1}),
        NODE(g, SP_NODE_RESIZE, INPUTS(x, factors), .resize = {SP_CUBIC, .antialiases = true}),
        NODE(g, SP_NODE_RESIZE, INPUTS(bytes, factors), .resize = {SP_LINEAR}),
        NODE(g, SP_NODE_MATMUL, INPUTS(x, rows), .matmul = {true}),
        NODE(g, SP_NODE_CONCAT, INPUTS(x, x), .concat = {1}),
        NODE(g, SP_NODE_CONCAT, INPUTS(bytes, bytes), .quantized = fixed),
        NODE(g, SP_NODE_ADD, INPUTS(bytes, bytes), .quantized = fixed),
        NODE(g, SP_NODE_SOFTMAX, INPUTS(bytes), .quantized = fixed),
        NODE(g, SP_NODE_CAST, INPUTS(bytes), .cast = {SP_INT8}, .quantized = fixed),
    };
    return cases[number];
}

static bool run_case(int number, int64_t side, const float *x, void *y,
                     const sp_run_options *options, sp_error *error)
{
    sp_graph *graph = sp_graph_create(&(sp_graph_options){options->allocator});
    sp_graph_output(
        graph,
        define_case(graph, sp_graph_input(graph, SP_FLOAT32, (sp_shape){2, {side, side}}), number));
    sp_runtime *runtime = NULL;
    if (sp_graph_compile(graph, NULL, error))
        runtime = sp_graph_reshape(graph, NULL, &(sp_plan_options){options->allocator}, error);
    bool ran =
        runtime && sp_runtime_run(runtime, (const void *[]){x}, (void *[]){y}, options, error);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
    return ran;
}

enum { SIDE = 701, COUNT = SIDE * SIDE };

/* Helpers leave the run after their first few questions. */
static bool dismiss_helpers(void *context, int worker)
{
    return worker == 0 || ++((int *)context)[worker] < 4;
}

Test(graph_runs, threads_change_no_bit_even_if_they_leave)
{
    float *x = draw_values(&(rng){1}, SP_FLOAT32, COUNT, ORDINARY);
    void *alone = calloc(2 * COUNT, sizeof *x), *shared = calloc(2 * COUNT, sizeof *x);
    sp_threads *threads = sp_threads_create(3, false);
    for (int number = 0; number < NODE_CASES; number++) {
        const sp_run_options options = {
            .threads = threads, .proceed = dismiss_helpers, .context = (int[3]){0}};
        cr_assert(run_case(number, SIDE, x, alone, &(sp_run_options){0}, NULL));
        cr_assert(run_case(number, SIDE, x, shared, &options, NULL));
        cr_assert(memcmp(alone, shared, 2 * sizeof *x * COUNT) == 0, "case %d", number);
    }
    sp_threads_destroy(threads);
    free(x);
    free(alone);
    free(shared);
}

static bool count_down(void *context, int worker)
{
    (void)worker;
    return --*(int *)context > 0;
}

/* A task asks once before it starts, and no case has more than three tasks. */
Test(graph_runs, each_node_stops_within_its_work)
{
    float *x = draw_values(&(rng){1}, SP_FLOAT32, COUNT, ORDINARY),
          *y = calloc(2 * COUNT, sizeof *x);
    for (int number = 0; number < NODE_CASES; number++) {
        int left = INT32_MAX;
        const sp_run_options options = {.proceed = count_down, .context = &left};
        cr_assert(run_case(number, SIDE, x, y, &options, NULL));
        int questions = INT32_MAX - left;
        cr_assert(questions > 6, "case %d asked %d times", number, questions);
        sp_error error;
        left = questions - 2;
        cr_assert(!run_case(number, SIDE, x, y, &options, &error) && error.code == SP_STOPPED);
        cr_assert(left == 0, "case %d went on", number);
    }
    free(x);
    free(y);
}

Test(graph_runs, each_failed_allocation_is_an_error_and_leaks_nothing)
{
    enum { SMALL = 20 };
    static float x[SMALL * SMALL], y[2 * SMALL * SMALL];
    for (int number = 0; number < NODE_CASES; number++) {
        bool ran = false;
        for (long allowed = 0; !ran; allowed++) {
            ledger l = {allowed};
            sp_error error;
            ran = run_case(number, SMALL, x, y, &(sp_run_options){ledger_allocator(&l)}, &error);
            cr_assert(ran ? l.allowed >= 0 : error.code == SP_NO_MEMORY, "case %d", number);
            cr_assert(l.blocks == 0, "case %d", number);
        }
    }
}
