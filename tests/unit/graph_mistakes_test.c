/* Nodes with drawn and often absurd fields, as an untrusted file may hold. Each graph must fail
 * with a message or run. The sanitizers judge the rest. */
#include "draw.h"
#include "graph_support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_VALUES = 32, MOST_BYTES = 1 << 18 };

typedef struct definition {
    rng r;
    sp_graph *graph;
    sp_dtype dtype; /* of most values */
    void *data[MOST_VALUES];
    int data_count;
} definition;

static int64_t draw_integer(rng *r)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN,
                                       INT32_MAX, 1LL << 55, -(1LL << 55)};
    return draw_one_in(r, 12) ? extremes[draw_between(r, 0, 5)]
                              : draw_between(r, draw_one_in(r, 4) ? -3 : 0, 3);
}

static double draw_real(rng *r)
{
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e-38, 3e38, 1e10};
    return draw_one_in(r, 6) ? extremes[draw_between(r, 0, 7)] : (double)draw_between(r, 1, 12) / 4;
}

static sp_shape draw_shape(rng *r)
{
    sp_shape shape = {(int)draw_between(r, 0, 4)};
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = draw_one_in(r, 16) ? 0 : draw_between(r, 1, 4);
    return shape;
}

static const void *draw_data(definition *d, sp_dtype dtype)
{
    void *data = d->data[d->data_count++] = malloc(256 * sizeof(double));
    for (int i = 0; i < 256; i++)
        sp_store(dtype, data, i,
                 sp_dtype_kind(dtype) == 'f' ? (sp_scalar){draw_real(&d->r)}
                                             : (sp_scalar){.i = draw_integer(&d->r)});
    return data;
}

static sp_value draw_operand(definition *d, sp_value x)
{
    rng *r = &d->r;
    int rank = sp_graph_value_type(d->graph, x).shape.rank;
    if (draw_one_in(r, 4))
        return draw_one_in(r, 2) ? x : SP_NO_VALUE;
    const int64_t lengths[] = {1, rank, 2 * rank};
    sp_shape shape =
        draw_one_in(r, 4) ? draw_shape(r) : (sp_shape){1, {lengths[draw_between(r, 0, 2)]}};
    sp_dtype dtype = draw_one_in(r, 2) ? SP_INT64 : draw_one_in(r, 2) ? SP_FLOAT32 : d->dtype;
    return sp_graph_constant(d->graph, dtype, shape, draw_data(d, dtype));
}

static void draw_fields(rng *r, sp_node *node)
{
    int axis = (int)draw_integer(r);
    switch (node->kind) {
    case SP_NODE_PAD:
        node->pad.fill = (sp_fill)draw_between(r, 1, 5);
        break;
    case SP_NODE_RESIZE:
        node->resize =
            (sp_resize){draw_between(r, 0, 2), draw_between(r, 0, 6), draw_between(r, 0, 3),
                        draw_between(r, 0, 2), draw_one_in(r, 2),     draw_one_in(r, 2),
                        draw_one_in(r, 2),     draw_real(r),          draw_real(r)};
        break;
    case SP_NODE_SPLIT:
        node->split.axis = axis;
        node->split.parts = (int)draw_integer(r);
        node->split.part = (int)draw_between(r, 0, 2);
        break;
    case SP_NODE_BLOCKS:
        node->blocks.kind = draw_between(r, 0, 3);
        node->blocks.sizes[0] = draw_integer(r);
        node->blocks.sizes[1] = draw_integer(r);
        break;
    case SP_NODE_LOCAL_NORM:
        node->local_norm.before = draw_integer(r);
        node->local_norm.after = draw_integer(r);
        node->local_norm.bias = draw_real(r);
        break;
    case SP_NODE_FUNCTION:
        node->function.kind = draw_between(r, 0, SP_FUNCTION_COUNT);
        node->function.alpha = draw_real(r);
        break;
    case SP_NODE_SOFTMAX:
        node->softmax.beta = draw_real(r);
        break;
    case SP_NODE_QUANTIZE:
        node->quantize.dtype = draw_between(r, 0, SP_DTYPE_COUNT);
        break;
    case SP_NODE_MATMUL:
        node->matmul.transposes_b = draw_one_in(r, 2);
        break;
    default:
        node->concat.axis = axis; /* which is also the first field of the other kinds */
    }
}

static sp_value draw_node(definition *d, sp_value x)
{
    rng *r = &d->r;
    sp_value inputs[4] = {x};
    sp_node node = {draw_between(r, SP_NODE_PAD, SP_NODE_KIND_COUNT), inputs,
                    (int)draw_between(r, 1, draw_one_in(r, 4) ? 4 : 2)};
    for (int i = 1; i < node.input_count; i++)
        inputs[i] = draw_operand(d, x);
    draw_fields(r, &node);
    while (node.axes.count < SP_MAX_AXES && draw_one_in(r, 3))
        node.axes.items[node.axes.count++] = (int)draw_integer(r);
    sp_scaling scalings[4];
    for (int i = 0; i < 4; i++)
        scalings[i] = (sp_scaling){(float)draw_real(r), draw_one_in(r, 2) ? 0 : 127};
    if (sp_dtype_size(d->dtype) <= 2 && draw_one_in(r, 2))
        node.quantized =
            (sp_quantized){draw_between(r, 1, 2), scalings, scalings[draw_between(r, 0, 3)]};
    if (node.kind == SP_NODE_SOFTMAX)
        node.quantized.output = (sp_scaling){1 / 256.0F, INT8_MIN};
    return sp_graph_node(d->graph, &node);
}

static void *allocate_little(void *context, size_t bytes)
{
    (void)context;
    return bytes > MOST_BYTES
               ? NULL
               : aligned_alloc(SP_ALIGNMENT, (bytes / SP_ALIGNMENT + 1) * SP_ALIGNMENT);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

static bool run_if_small(const sp_runtime *runtime, const void *input, sp_allocator allocator,
                         sp_error *error)
{
    sp_tensor_type type = sp_runtime_output_type(runtime, 0);
    size_t bytes = sp_dtype_size(type.dtype);
    for (int i = 0; i < type.shape.rank; i++)
        bytes *= (size_t)type.shape.sizes[i];
    if (bytes > MOST_BYTES)
        return sp_fail(error, SP_TOO_LARGE, NULL, "the output is too large");
    void *output = malloc(bytes + !bytes);
    bool ran = sp_runtime_run(runtime, &input, &output, &(sp_run_options){allocator}, error);
    free(output);
    return ran;
}

static bool try_drawn_graph(uint64_t seed)
{
    static const sp_dtype dtypes[] = {SP_FLOAT32, SP_FLOAT32, SP_INT8,   SP_INT64,
                                      SP_FLOAT16, SP_INT16,   SP_FLOAT64};
    const sp_allocator allocator = {allocate_little, release};
    definition d = {{seed}};
    d.dtype = dtypes[draw_between(&d.r, 0, 6)];
    d.graph = sp_graph_create(&(sp_graph_options){allocator, draw_one_in(&d.r, 2)});
    sp_shape shape = draw_shape(&d.r), declared = shape;
    for (int i = 0; i < shape.rank; i++)
        declared.sizes[i] = draw_one_in(&d.r, 3) ? SP_ANY_SIZE : shape.sizes[i];
    const void *input = draw_data(&d, d.dtype);
    sp_value x = sp_graph_input(d.graph, d.dtype, declared);
    if (draw_one_in(&d.r, 3))
        x = sp_graph_constant(d.graph, d.dtype, shape, input);
    for (int64_t left = draw_between(&d.r, 1, 2); left > 0; left--)
        x = draw_node(&d, x);
    sp_graph_output(d.graph, x);

    sp_error error = {0};
    sp_runtime *runtime = NULL;
    if (sp_graph_compile(d.graph, NULL, &error))
        runtime = sp_graph_reshape(d.graph, &shape, &(sp_plan_options){allocator}, &error);
    bool ran = runtime && run_if_small(runtime, input, allocator, &error);
    if (!ran && (error.code == SP_OK || !error.message[0]))
        cr_assert_fail("seed %lu failed without a message", seed);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(d.graph);
    for (int i = 0; i < d.data_count; i++)
        free(d.data[i]);
    return ran;
}

Test(graph_mistakes, any_node_fails_with_a_message_or_runs)
{
    long rounds = 40 * from_environment("TEST_ROUNDS", 600), ran = 0;
    for (long round = 0; round < rounds; round++)
        ran += try_drawn_graph((uint64_t)(from_environment("TEST_SEED", 1) * 100000000 + round));
    cr_assert(ran > rounds / 20, "only %ld ran", ran);
}
