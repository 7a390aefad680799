/* Shape arithmetic, and looking inside a graph. */
#include "graph_support.h"

#include <criterion/criterion.h>
#include <string.h>

static const float taps[] = {1, 10, 100}, two = 2;
static const int64_t numbers[] = {0, 1, 2, 3};

static sp_value number(sp_graph *graph, int value)
{
    return sp_graph_constant(graph, SP_INT64, (sp_shape){1, {1}}, &numbers[value]);
}

/* SAME for three taps and a stride of 2, as exporters spell it. Returns the pad; the window is
 * next. */
static sp_value define_same_padding(sp_graph *g, sp_value x)
{
    sp_value size =
        NODE(g, SP_NODE_GATHER, INPUTS(NODE(g, SP_NODE_SHAPE, INPUTS(x)), number(g, 1)));
    sp_value real = NODE(g, SP_NODE_CAST, INPUTS(size), .cast = {SP_FLOAT32});
    real = NODE(g, SP_NODE_DIVIDE,
                INPUTS(real, sp_graph_constant(g, SP_FLOAT32, (sp_shape){0}, &two)));
    real = NODE(g, SP_NODE_FUNCTION, INPUTS(real), .function = {SP_FUNCTION_CEIL});
    sp_value total = NODE(g, SP_NODE_CAST, INPUTS(real), .cast = {SP_INT64});
    total = NODE(g, SP_NODE_ADD,
                 INPUTS(NODE(g, SP_NODE_MULTIPLY, INPUTS(total, number(g, 2))), number(g, 1)));
    total = NODE(g, SP_NODE_SUBTRACT, INPUTS(total, size));
    sp_value before = NODE(g, SP_NODE_DIVIDE, INPUTS(total, number(g, 2)));
    sp_value amounts =
        NODE(g, SP_NODE_CONCAT, INPUTS(before, NODE(g, SP_NODE_SUBTRACT, INPUTS(total, before))));
    sp_value filter = sp_graph_constant(g, SP_FLOAT32, (sp_shape){3, {3, 1, 1}}, taps);
    sp_value padded =
        NODE(g, SP_NODE_PAD, INPUTS(x, amounts), .pad.fill = SP_FILL_CONSTANT, .axes = {1, {1}});
    sp_graph_output(
        g, NODE(g, SP_NODE_WINDOW, INPUTS(padded, filter), .window.axes = {{.stride = 2}}));
    return padded;
}

static sp_value any_signal(sp_graph *graph)
{
    return sp_graph_input(graph, SP_FLOAT32, (sp_shape){3, {1, SP_ANY_SIZE, 1}});
}

static void expect_output(const sp_graph *graph, int64_t length, const float *expected,
                          size_t count)
{
    sp_error error;
    sp_runtime *runtime = sp_graph_reshape(graph, &(sp_shape){3, {1, length, 1}}, NULL, &error);
    cr_assert(runtime, "%s", error.message);
    float output[16];
    cr_assert_eq(sp_runtime_output_type(runtime, 0).shape.sizes[1], (int64_t)count);
    cr_assert(sp_runtime_run(runtime, (const void *[]){(float[]){1, 2, 3, 4, 5}},
                             (void *[]){output}, NULL, NULL));
    cr_assert_arr_eq(output, expected, count * sizeof *output);
    sp_runtime_destroy(runtime);
}

Test(graph_shapes, padding_follows_each_size_of_the_input)
{
    sp_graph *graph = sp_graph_create(NULL);
    define_same_padding(graph, any_signal(graph));
    cr_assert(sp_graph_compile(graph, NULL, NULL));
    expect_output(graph, 4, (float[]){321, 43}, 2);
    expect_output(graph, 5, (float[]){210, 432, 54}, 3);
    sp_graph_destroy(graph);
}

Test(graph_shapes, a_transposed_convolution_takes_its_size_from_a_value)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value x = any_signal(graph),
             filter = sp_graph_constant(graph, SP_FLOAT32, (sp_shape){3, {3, 1, 1}}, taps);
    sp_value half = NODE(graph, SP_NODE_SLICE,
                         INPUTS(x, number(graph, 0), INTEGERS(graph, INT64_MAX), number(graph, 2)),
                         .axes = {1, {1}});
    sp_graph_output(
        graph,
        NODE(graph, SP_NODE_WINDOW,
             INPUTS(half, filter, SP_NO_VALUE, NODE(graph, SP_NODE_SHAPE, INPUTS(x))),
             .window = {SP_CONV_TRANSPOSE, .axes = {{.stride = 2}}, .pad_mode = SP_PAD_SAME}));
    cr_assert(sp_graph_compile(graph, NULL, NULL));
    expect_output(graph, 4, (float[]){1, 10, 103, 30}, 4);
    expect_output(graph, 3, (float[]){10, 103, 30}, 3);
    sp_graph_destroy(graph);
}

Test(graph_shapes, a_layer_can_be_resolved_and_run_alone)
{
    sp_graph *graph = sp_graph_create(NULL), *layer = sp_graph_create(NULL);
    sp_value x = any_signal(graph), padded = define_same_padding(graph, x), y = padded + 1;
    sp_tensor_type types[32];
    sp_contents contents[32];
    const sp_inference inference = {types, contents};
    sp_node node;
    cr_assert(sp_graph_infer_contents(graph, &(sp_shape){3, {1, 4, 1}}, &inference, NULL));
    cr_assert(sp_graph_resolve(graph, &inference, padded, &node));
    cr_assert(node.pad.before[1] == 0 && node.pad.after[1] == 1);
    cr_assert(sp_graph_resolve(graph, &inference, y, &node));
    cr_assert(node.window.axes[0].input == 5 && node.window.axes[0].kernel == 3);
    cr_assert(!sp_graph_producer(graph, x) &&
              !sp_graph_known_data(graph, sp_graph_producer(graph, padded)->inputs[1]));

    float output[2];
    sp_graph_extract(layer, graph, &inference, &(sp_subgraph){&padded, &y, 1, 1});
    run_once(layer, (const void *[]){(float[]){1, 2, 3, 4, 5}}, (void *[]){output});
    cr_assert(output[0] == 321 && output[1] == 543);

    sp_graph *whole = sp_graph_create(NULL), *lacking = sp_graph_create(NULL);
    sp_graph_extract(whole, graph, NULL, &(sp_subgraph){&x, &y, 1, 1});
    cr_assert(sp_graph_compile(whole, NULL, NULL));
    expect_output(whole, 5, (float[]){210, 432, 54}, 3);
    sp_graph_extract(lacking, graph, NULL, &(sp_subgraph){NULL, &y, 0, 1});
    expect_refusal(lacking, "not among the inputs");
    sp_graph_destroy(whole);
    sp_graph_destroy(graph);
}

Test(graph_shapes, views_and_ranges_have_numpys_shapes)
{
    sp_graph *g = sp_graph_create(NULL);
    sp_value x = sp_graph_input(g, SP_FLOAT32, (sp_shape){4, {SP_ANY_SIZE, 6, 1, 5}});
    const struct {
        sp_value value;
        sp_shape shape;
    } cases[] = {
        {NODE(g, SP_NODE_RESHAPE, INPUTS(x, INTEGERS(g, 0, -1, 3)), .zero_keeps_size = true),
         {3, {SP_ANY_SIZE, 10, 3}}},
        {NODE(g, SP_NODE_FLATTEN, INPUTS(x), .flatten = {-3}), {2, {SP_ANY_SIZE, 30}}},
        {NODE(g, SP_NODE_SQUEEZE, INPUTS(x), .axes = {1, {-2}}), {3, {SP_ANY_SIZE, 6, 5}}},
        {NODE(g, SP_NODE_UNSQUEEZE, INPUTS(x), .axes = {2, {-1, 0}}),
         {6, {1, SP_ANY_SIZE, 6, 1, 5, 1}}},
        {NODE(g, SP_NODE_SPLIT, INPUTS(x, INTEGERS(g, 2, -1)), .split = {1, 2, 1}),
         {4, {SP_ANY_SIZE, 4, 1, 5}}},
        {NODE(g, SP_NODE_SLICE, INPUTS(x, INTEGERS(g, 4), INTEGERS(g, 2)), .axes = {1, {3}}),
         {4, {SP_ANY_SIZE, 6, 1, 0}}},
        {NODE(g, SP_NODE_REDUCE, INPUTS(x), .axes = {2, {0, -1}}), {2, {6, 1}}},
        {NODE(g, SP_NODE_RANGE, INPUTS(INTEGERS(g, 10), INTEGERS(g, -1), INTEGERS(g, -3))),
         {1, {4}}},
    };
    enum { CASES = sizeof cases / sizeof *cases };
    for (int i = 0; i < CASES; i++) {
        sp_shape shape = sp_graph_value_type(g, cases[i].value).shape;
        cr_assert_eq(shape.rank, cases[i].shape.rank, "case %d", i);
        cr_assert_arr_eq(shape.sizes, cases[i].shape.sizes, (size_t)shape.rank * sizeof(int64_t),
                         "case %d", i);
    }
    cr_assert_arr_eq(sp_graph_known_data(g, cases[CASES - 1].value), ((int64_t[]){10, 7, 4, 1}),
                     4 * sizeof(int64_t));
    sp_graph_destroy(g);
}

Test(graph_shapes, an_opaque_node_fails_only_if_an_output_needs_it)
{
    const sp_tensor_type types[] = {{SP_FLOAT32, {2, {3, 4}}}, {SP_FLOAT32, {-1}}};
    for (int is_needed = 0; is_needed < 2; is_needed++) {
        sp_graph *g = sp_graph_create(NULL);
        sp_value x = sp_graph_input(g, SP_FLOAT32, (sp_shape){0});
        sp_value first = NODE(g, SP_NODE_OPAQUE, INPUTS(x), .name = "lstm", .opaque = {2, types});
        sp_value known = NODE(g, SP_NODE_TRANSPOSE, INPUTS(first), .transpose = {{1, 0}});
        sp_value unknown = NODE(g, SP_NODE_SOFTMAX, INPUTS(first + 1));
        cr_assert(sp_graph_value_type(g, known).shape.sizes[0] == 4 &&
                  sp_graph_value_type(g, unknown).shape.rank == -1);
        sp_graph_output(g, is_needed ? known : x);
        if (is_needed)
            expect_refusal(g, "lstm: this op cannot be run");
        else
            run_once(g, (const void *[]){&two}, (void *[]){&(float){0}});
    }
}

Test(graph_shapes, sizes_may_not_depend_on_an_inputs_elements)
{
    sp_graph *g = sp_graph_create(NULL);
    NODE(g, SP_NODE_RESHAPE,
         INPUTS(any_signal(g), sp_graph_input(g, SP_INT64, (sp_shape){1, {2}})));
    expect_refusal(g, "must follow from constants and shapes");
}

Test(graph_shapes, folded_constants_have_a_limit)
{
    sp_graph *g = sp_graph_create(&(sp_graph_options){.most_folded_bytes = 1 << 20});
    sp_graph_output(g,
                    NODE(g, SP_NODE_EXPAND, INPUTS(number(g, 1), INTEGERS(g, 1 << 20, 1 << 20))));
    expect_refusal(g, "more than 1048576 bytes");
}

Test(graph_shapes, an_index_out_of_range_fails_the_run)
{
    sp_graph *g = sp_graph_create(NULL);
    sp_value table = sp_graph_constant(g, SP_FLOAT32, (sp_shape){1, {3}}, taps);
    sp_graph_output(
        g, NODE(g, SP_NODE_GATHER, INPUTS(table, sp_graph_input(g, SP_INT64, (sp_shape){0}))));
    cr_assert(sp_graph_compile(g, NULL, NULL));
    sp_runtime *runtime = sp_graph_reshape(g, NULL, NULL, NULL);
    sp_error error;
    cr_assert(!sp_runtime_run(runtime, (const void *[]){&numbers[3]}, (void *[]){&(float){0}}, NULL,
                              &error));
    cr_assert_str_eq(error.message, "index 3 is outside an axis of size 3");
    sp_runtime_destroy(runtime);
    sp_graph_destroy(g);
}

Test(graph_shapes, transposes_around_convolutions_take_no_memory)
{
    enum { CHANNELS = 16, CELLS = 64, BYTES = CHANNELS * CELLS * sizeof(float) };
    static const float zeros[CHANNELS * CHANNELS];
    sp_graph *g = sp_graph_create(NULL);
    sp_value x = sp_graph_input(g, SP_FLOAT32, (sp_shape){3, {1, CELLS, CHANNELS}});
    sp_value filter =
        sp_graph_constant(g, SP_FLOAT32, (sp_shape){3, {1, CHANNELS, CHANNELS}}, zeros);
    for (int i = 0; i < 2; i++) {
        x = NODE(g, SP_NODE_TRANSPOSE, INPUTS(x), .transpose = {{0, 2, 1}});
        x = NODE(g, SP_NODE_WINDOW, INPUTS(x, filter), .window.layout = SP_CHANNELS_FIRST);
        x = NODE(g, SP_NODE_TRANSPOSE, INPUTS(x), .transpose = {{0, 2, 1}});
        x = NODE(
            g, SP_NODE_MULTIPLY,
            INPUTS(x, NODE(g, SP_NODE_FUNCTION, INPUTS(x), .function = {SP_FUNCTION_SIGMOID})));
    }
    sp_graph_output(g, x);
    cr_assert(sp_graph_compile(g, NULL, NULL));
    sp_runtime *runtime = sp_graph_reshape(g, NULL, NULL, NULL);
    cr_assert_eq(sp_runtime_memory(runtime), BYTES); /* the value between the two layers */
    sp_runtime_destroy(runtime);
    sp_graph_destroy(g);
}
