/* What the header promises about graphs. */
#include "samepad.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NODE(graph, which, ...) sp_graph_node(graph, &(sp_node){which, __VA_ARGS__})
#define INPUTS(...)                                                                                \
    (const sp_value[]){__VA_ARGS__}, sizeof((sp_value[]){__VA_ARGS__}) / sizeof(sp_value)

static void run_once(sp_graph *graph, const void *const *inputs, void *const *outputs)
{
    sp_error error;
    cr_assert(sp_graph_compile(graph, NULL, &error), "%s", error.message);
    sp_runtime *runtime = sp_graph_reshape(graph, NULL, NULL, &error);
    cr_assert(runtime && sp_runtime_run(runtime, inputs, outputs, NULL, &error), "%s",
              error.message);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
}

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

/* Counts what is held, and fails once `allowed` has run out. */
typedef struct ledger {
    long allowed, blocks;
    size_t bytes;
} ledger;

static void *allocate(void *context, size_t bytes)
{
    ledger *l = context;
    if (l->allowed-- == 0)
        return NULL;
    l->blocks++;
    l->bytes += bytes;
    return aligned_alloc(SP_ALIGNMENT, (bytes / SP_ALIGNMENT + 1) * SP_ALIGNMENT);
}

static void release(void *context, void *block)
{
    ((ledger *)context)->blocks--;
    free(block);
}

enum { CHANNELS = 32, SIDE = 4 };

/* Layers that share one filter, each with a bias of its own if asked, and then a batch norm. */
static bool run_layers(ledger *l, int layers, bool own_biases, sp_error *error)
{
    static const float zeros[CHANNELS * CHANNELS * 9];
    static float output[CHANNELS * SIDE * SIDE];
    const sp_allocator allocator = {allocate, release, l};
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
