/* What the header promises about graphs. */
#include "graph_support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Test(graph, values_may_differ_in_type_and_rank)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value bytes = sp_graph_input(graph, SP_UINT8, (sp_shape){1, {4}});
    sp_value offset = sp_graph_input(graph, SP_FLOAT32, (sp_shape){0});
    sp_value floats = NODE(graph, SP_NODE_CAST, INPUTS(bytes), .cast = {SP_FLOAT32});
    sp_value moved = NODE(graph, SP_NODE_SUBTRACT, INPUTS(floats, offset));
    sp_value signal =
        NODE(graph, SP_NODE_RESHAPE, INPUTS(moved), .reshape = {3, {1, SP_ANY_SIZE, 1}});
    sp_value pooled = NODE(graph, SP_NODE_WINDOW, INPUTS(signal),
                           .window = {SP_MAX_POOL, .axes = {{.kernel = 2, .stride = 2}},
                                      .index_order = SP_INDEX_SPATIAL});
    sp_graph_output(graph, NODE(graph, SP_NODE_CAST, INPUTS(moved), .cast = {SP_INT8}));
    sp_graph_output(graph, pooled + 1);
    int8_t saturated[4];
    int64_t indices[2];
    run_once(graph, (const void *[]){(uint8_t[]){0, 255, 9, 3}, &(float){4.5F}},
             (void *[]){saturated, indices});
    cr_assert_arr_eq(saturated, ((int8_t[]){-4, 127, 4, -1}), sizeof saturated);
    cr_assert_arr_eq(indices, ((int64_t[]){1, 2}), sizeof indices);
}

Test(graph, a_filter_may_be_computed_from_constants_that_then_go)
{
    float *weights = memcpy(malloc(2 * sizeof(float)), (float[]){1, 10}, 2 * sizeof(float)),
          output[2];
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {1, 3, 1}});
    sp_value flat = sp_graph_constant(graph, SP_FLOAT32, (sp_shape){1, {2}}, weights);
    sp_value doubled = NODE(graph, SP_NODE_ADD, INPUTS(flat, flat));
    sp_value filter = NODE(graph, SP_NODE_RESHAPE, INPUTS(doubled), .reshape = {3, {2, 1, 1}});
    sp_value y = NODE(graph, SP_NODE_WINDOW, INPUTS(x, filter), .window = {SP_CONV});
    sp_value column = NODE(graph, SP_NODE_RESHAPE, INPUTS(y), .reshape = {1, {2}});
    sp_graph_output(graph, NODE(graph, SP_NODE_ADD, INPUTS(column, flat)));
    cr_assert(sp_graph_compile(graph, NULL, NULL));
    weights[0] = weights[1] = NAN;
    free(weights);
    run_once(graph, (const void *[]){(float[]){1, 2, 3}}, (void *[]){output});
    cr_assert(output[0] == 43 && output[1] == 74);
}

Test(graph, the_first_mistake_is_reported_with_its_node)
{
    sp_error error;
    sp_graph *graph = sp_graph_create(NULL);
    sp_value a = sp_graph_input(graph, SP_FLOAT32, (sp_shape){2, {2, 3}});
    sp_value b = sp_graph_input(graph, SP_FLOAT32, (sp_shape){1, {2}});
    sp_value sum = NODE(graph, SP_NODE_ADD, INPUTS(a, b), .name = "skip");
    sp_graph_output(graph, NODE(graph, SP_NODE_CLIP, INPUTS(sum)));
    cr_assert(sum == SP_NO_VALUE && !sp_graph_compile(graph, NULL, &error));
    cr_assert_str_eq(error.message, "skip: shape [2] does not broadcast with [2, 3]");
    cr_assert_null(sp_graph_reshape(graph, NULL, NULL, NULL));
    sp_graph_destroy(graph);
}

Test(graph, shapes_need_no_data_and_stop_at_the_faulty_node)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {SP_ANY_SIZE, SP_ANY_SIZE, 2}});
    sp_value filter = sp_graph_constant(graph, SP_FLOAT32, (sp_shape){3, {8192, 2, 5}}, NULL);
    sp_value y = NODE(graph, SP_NODE_WINDOW, INPUTS(x, filter), .window = {SP_CONV});
    sp_graph_output(graph, y);
    cr_assert_arr_eq(sp_graph_value_type(graph, y).shape.sizes, ((int64_t[]){-1, -1, 5}),
                     3 * sizeof(int64_t));

    sp_error error;
    sp_tensor_type types[4];
    cr_assert(sp_graph_value_count(graph) == 4);
    cr_assert(sp_graph_infer(graph, &(sp_shape){3, {7, 9000, 2}}, types, &error));
    cr_assert_arr_eq(types[y].shape.sizes, ((int64_t[]){7, 809, 5}), 3 * sizeof(int64_t));
    cr_assert(!sp_graph_infer(graph, &(sp_shape){3, {1, 100, 2}}, types, &error));
    cr_assert(types[x].shape.rank == 3 && types[y].shape.rank == -1 &&
              strstr(error.message, "only 100"));
    cr_assert(!sp_graph_infer(graph, &(sp_shape){3, {1, 9000, 3}}, types, NULL));
    cr_assert(!sp_graph_compile(graph, NULL, &error) && strstr(error.message, "no data"));
    sp_graph_destroy(graph);
}

enum { CHANNELS = 32, SIDE = 4 };

/* Layers that share one filter, each with a bias of its own if asked, and then a batch norm. */
static bool run_layers(ledger *l, int layers, bool own_biases, sp_error *error)
{
    static const float zeros[CHANNELS * CHANNELS * 9];
    static float output[CHANNELS * SIDE * SIDE];
    const sp_allocator allocator = ledger_allocator(l);
    const sp_shape channels = {1, {CHANNELS}}, shape = {4, {1, CHANNELS, SIDE, SIDE}};
    sp_graph *graph = sp_graph_create(&(sp_graph_options){allocator});
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){4, {1, CHANNELS, -1, -1}});
    sp_value filter =
        sp_graph_constant(graph, SP_FLOAT32, (sp_shape){4, {CHANNELS, CHANNELS, 3, 3}}, zeros);
    for (int i = 0; i < layers; i++) {
        sp_value bias = own_biases ? sp_graph_constant(graph, SP_FLOAT32, channels, zeros) : 0;
        x = NODE(graph, SP_NODE_WINDOW, INPUTS(x, filter, bias),
                 .window = {.layout = SP_CHANNELS_FIRST,
                            .filter_layout = SP_TAPS_LAST,
                            .pad_mode = SP_PAD_SAME});
    }
    sp_value scale = sp_graph_constant(graph, SP_FLOAT32, channels, zeros);
    sp_graph_output(graph, NODE(graph, SP_NODE_BATCH_NORM, INPUTS(x, scale), .batch_norm = {1}));
    sp_runtime *runtime = NULL;
    if (sp_graph_compile(graph, NULL, error))
        runtime = sp_graph_reshape(graph, &shape, &(sp_plan_options){allocator}, error);
    bool ran = runtime && sp_runtime_run(runtime, (const void *[]){zeros}, (void *[]){output},
                                         &(sp_run_options){allocator}, error);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
    cr_assert(l->blocks == 0);
    return ran;
}

Test(graph, each_failed_allocation_is_an_error_and_leaks_nothing)
{
    long allowed = 0;
    for (sp_error error; !run_layers(&(ledger){allowed}, 3, true, &error); allowed++)
        cr_assert(error.code == SP_NO_MEMORY, "%s", error.message);
    cr_assert(allowed > 30);
}

Test(graph, layers_that_share_a_filter_share_its_packed_copy)
{
    enum { LAYERS = 200, FILTER_BYTES = CHANNELS * CHANNELS * 9 * sizeof(float) };
    for (int own_biases = 0; own_biases < 2; own_biases++) {
        ledger l = {.allowed = -1};
        cr_assert(run_layers(&l, LAYERS, own_biases, NULL));
        cr_assert(l.bytes < LAYERS * FILTER_BYTES, "%zu bytes", l.bytes);
    }
}

static void expect_shared_filter_to_change_nothing(int64_t outputs)
{
    enum {
        NODES = 6,
        WIDTH = 12,
        CELLS = WIDTH * WIDTH * CHANNELS,
        WEIGHTS = 9 * CHANNELS * CHANNELS
    };
    static float image[CELLS], weights[WEIGHTS], results[2][NODES][CELLS];
    for (int i = 0; i < WEIGHTS; i++)
        weights[i] = image[i % CELLS] = sinf((float)i);
    const sp_shape filter_shape = {4, {3, 3, CHANNELS, outputs}};
    for (int shares = 0; shares < 2; shares++) {
        sp_graph *graph = sp_graph_create(NULL);
        sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){4, {1, WIDTH, WIDTH, CHANNELS}});
        sp_value shared = sp_graph_constant(graph, SP_FLOAT32, filter_shape, weights);
        void *to[NODES];
        for (int i = 0; i < NODES; i++) {
            sp_value filter =
                shares ? shared : sp_graph_constant(graph, SP_FLOAT32, filter_shape, weights);
            sp_value bias =
                sp_graph_constant(graph, SP_FLOAT32, (sp_shape){1, {outputs}}, weights + i);
            const sp_op op = {.axes = {{.stride = 1 + i % 2}},
                              .pad_mode = i < 4 ? SP_PAD_SAME : SP_PAD_VALID};
            sp_graph_output(graph,
                            NODE(graph, SP_NODE_WINDOW, INPUTS(x, filter, bias), .window = op));
            to[i] = results[shares][i];
        }
        run_once(graph, (const void *[]){image}, to);
    }
    cr_assert_arr_eq(results[0], results[1], sizeof results[0]);
}

Test(graph, nodes_that_share_a_filter_keep_their_own_bias_stride_and_padding)
{
    expect_shared_filter_to_change_nothing(CHANNELS);
    expect_shared_filter_to_change_nothing(2);
}

/* The two wide convolutions make the graph store its values channels last. */
Test(graph, unpooling_takes_a_pools_indices_or_the_callers)
{
    enum { COUNT = CHANNELS * 5 };
    float identity[CHANNELS][CHANNELS] = {0}, input[COUNT], own[COUNT], given[COUNT];
    int64_t indices[CHANNELS][2];
    for (int c = 0; c < CHANNELS; c++) {
        identity[c][c] = 1;
        indices[c][0] = 4;
        indices[c][1] = c % 4;
        for (int i = 0; i < 5; i++)
            input[c * 5 + i] = (float)(c + (i == c % 2 || i == 3 ? 2 : 1));
    }
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {1, CHANNELS, 5}});
    sp_value places = sp_graph_input(graph, SP_INT64, (sp_shape){3, {1, CHANNELS, 2}});
    sp_value w =
        sp_graph_constant(graph, SP_FLOAT32, (sp_shape){3, {1, CHANNELS, CHANNELS}}, identity);
    for (int i = 0; i < 2; i++)
        x = NODE(graph, SP_NODE_WINDOW, INPUTS(x, w),
                 .window = {SP_CONV, .layout = SP_CHANNELS_FIRST});
    sp_op op = {SP_MAX_POOL, .layout = SP_CHANNELS_FIRST, .axes = {{.kernel = 2, .stride = 2}},
                .index_order = SP_INDEX_SPATIAL};
    sp_value pooled = NODE(graph, SP_NODE_WINDOW, INPUTS(x), .window = op);
    op.kind = SP_MAX_UNPOOL;
    op.axes[0].output = 5;
    sp_graph_output(graph, NODE(graph, SP_NODE_WINDOW, INPUTS(pooled, pooled + 1), .window = op));
    sp_graph_output(graph, NODE(graph, SP_NODE_WINDOW, INPUTS(pooled, places), .window = op));
    run_once(graph, (const void *[]){input, indices}, (void *[]){own, given});
    for (int i = 0; i < COUNT; i++) {
        int c = i / 5, cell = i % 5;
        cr_assert_eq(own[i], cell == c % 2 || cell == 3 ? c + 2 : 0);
        cr_assert_eq(given[i], cell == c % 4 || cell == 4 ? c + 2 : 0);
    }
}

Test(graph, crops_masks_and_adaptive_pools_suit_any_size)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {1, SP_ANY_SIZE, 1}});
    sp_value mask = sp_graph_constant(graph, SP_UINT8, (sp_shape){1, {3}}, (uint8_t[]){1, 0, 1});
    x = NODE(graph, SP_NODE_PAD, INPUTS(x), .pad = {{0, -2}, {0, 2}, SP_FILL_WRAP});
    x = NODE(graph, SP_NODE_WINDOW, INPUTS(x, SP_NO_VALUE, mask), .window = {SP_DILATION});
    x = NODE(graph, SP_NODE_WINDOW, INPUTS(x),
             .window = {SP_ADAPTIVE_AVG_POOL, .axes = {{.output = 2}}});
    cr_assert_eq(sp_graph_value_type(graph, x).shape.sizes[1], 2);
    sp_graph_output(graph, x);

    sp_error error;
    cr_assert(sp_graph_compile(graph, NULL, &error), "%s", error.message);
    cr_assert_null(sp_graph_reshape(graph, &(sp_shape){3, {1, 1, 1}}, NULL, &error));
    cr_assert(strstr(error.message, "crops 2 cells"), "%s", error.message);
    sp_runtime *runtime = sp_graph_reshape(graph, &(sp_shape){3, {1, 5, 1}}, NULL, NULL);
    float output[2]; /* from 1 8 2 1 8, and then 2 8 8 */
    cr_assert(sp_runtime_run(runtime, (const void *[]){(float[]){9, 9, 1, 8, 2}},
                             (void *[]){output}, NULL, NULL));
    cr_assert(output[0] == 5 && output[1] == 8);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
}

Test(graph, a_chain_of_clips_needs_the_memory_of_one_value)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){1, {1024}});
    for (int i = 0; i < 8; i++)
        x = NODE(graph, SP_NODE_CLIP, INPUTS(x), .clip = {{0}, {.f = 9 - i}});
    sp_graph_output(graph, x);
    cr_assert(sp_graph_compile(graph, NULL, NULL));
    sp_runtime *runtime = sp_graph_reshape(graph, NULL, NULL, NULL);
    cr_assert_eq(sp_runtime_memory(runtime), 1024 * sizeof(float));
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
}

typedef struct progress_log {
    double fraction, last, largest_step;
} progress_log;

static bool log_progress(void *context, int worker)
{
    progress_log *log = context;
    cr_assert(worker == 0 && log->fraction >= log->last && log->fraction <= 1);
    log->largest_step = fmax(log->largest_step, log->fraction - log->last);
    log->last = log->fraction;
    return true;
}

Test(graph, progress_rises_steadily_through_plans_and_the_reference)
{
    enum { COUNT = 1 << 20 };
    float *input = calloc(COUNT, sizeof *input), *output = calloc(COUNT, sizeof *output);
    for (sp_precision precision = SP_PRECISION_NATIVE; precision <= SP_PRECISION_EXACT;
         precision++) {
        sp_graph *graph = sp_graph_create(NULL);
        sp_value x = sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {1, COUNT, 1}});
        for (int i = 0; i < 2; i++)
            x = NODE(graph, SP_NODE_WINDOW, INPUTS(x), precision,
                     .window = {SP_AVG_POOL, .axes = {{.kernel = 2}}});
        sp_graph_output(graph, x);
        cr_assert(sp_graph_compile(graph, NULL, NULL));
        sp_runtime *runtime = sp_graph_reshape(graph, NULL, NULL, NULL);
        progress_log log = {.fraction = -1};
        const sp_run_options options = {
            .proceed = log_progress, .context = &log, .progress = &log.fraction};
        cr_assert(
            sp_runtime_run(runtime, (const void *[]){input}, (void *[]){output}, &options, NULL));
        cr_assert(log.fraction == 1 && log.last > 0.9 && log.largest_step < 0.1);
        sp_runtime_destroy(runtime);
        sp_graph_destroy(graph);
    }
    free(input);
    free(output);
}
