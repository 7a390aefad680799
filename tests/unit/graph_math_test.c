/* The numbers that functions, resizing and quantized nodes give. */
#include "draw.h"
#include "graph_support.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Runs a node whose inputs all have one type and shape. The parameter, if any, is a resize's sizes.
 */
static void run_node(sp_node node, sp_dtype dtype, sp_shape shape, const void *const *inputs,
                     const int64_t *sizes, void *output)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_value values[3] = {0};
    for (int i = 0; i < node.input_count; i++)
        values[i] = sp_graph_input(graph, dtype, shape);
    if (sizes) {
        values[2] = sp_graph_constant(graph, SP_INT64, (sp_shape){1, {shape.rank}}, sizes);
        node.input_count = 3;
    }
    node.inputs = values;
    sp_graph_output(graph, sp_graph_node(graph, &node));
    run_once(graph, inputs, (void *[]){output});
}

/* ---- Floats ---- */

static bool is_close(sp_function function, double x, float got, double expected)
{
    if (!isfinite((float)expected))
        return isnan(expected) ? isnan(got) : got == (float)expected;
    /* These subtract nearly equal numbers, as every runtime does. */
    bool is_gated = function == SP_FUNCTION_GELU || function == SP_FUNCTION_GELU_TANH ||
                    function == SP_FUNCTION_HARD_SWISH;
    double size = is_gated ? fabs(x) : function == SP_FUNCTION_HARD_SIGMOID ? 1 : fabs(expected);
    return fabs(got - expected) <= 4e-7 * size + 1e-36 || (isinf(x) && got == expected);
}

/* float64 nodes call the C library. */
static void check_functions(void)
{
    enum { COUNT = 4001 };
    static float x[COUNT] = {NAN, INFINITY, -INFINITY, 0, -0.0F, FLT_MAX, -FLT_MAX, 88.7F, -103},
                 got[COUNT];
    static double wide[COUNT], expected[COUNT];
    rng r = {1};
    for (int i = 0; i < COUNT; i++)
        wide[i] = x[i] =
            i < 9 ? x[i] : (float)ldexp(draw_signed(&r), (int)draw_between(&r, i % 4 ? 0 : -30, 7));
    for (sp_function f = 0; f < SP_FUNCTION_COUNT; f++) {
        const sp_node node = {SP_NODE_FUNCTION, .input_count = 1, .function = {f, 0.25, 0.5}};
        run_node(node, SP_FLOAT32, (sp_shape){1, {COUNT}}, (const void *[]){x}, NULL, got);
        run_node(node, SP_FLOAT64, (sp_shape){1, {COUNT}}, (const void *[]){wide}, NULL, expected);
        for (int i = 0; i < COUNT; i++)
            if (!is_close(f, x[i], got[i], expected[i]))
                cr_assert_fail("%s(%.9g) is %.9g, not %.9g", sp_function_name(f), x[i], got[i],
                               expected[i]);
    }
}

Test(graph_math, integers_divide_toward_zero_and_never_trap)
{
    const int64_t a[] = {7, -7, 7, INT64_MIN, -1}, b[] = {2, 2, 0, -1, -3};
    const struct {
        sp_node_kind kind;
        int64_t expected[5];
    } cases[] = {{SP_NODE_DIVIDE, {3, -3, 0, INT64_MIN, 0}},
                 {SP_NODE_MODULO, {1, 1, 0, 0, -1}},
                 {SP_NODE_POWER, {49, 49, 1, 0, -1}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t got[5];
        run_node((sp_node){cases[i].kind, .input_count = 2}, SP_INT64, (sp_shape){1, {5}},
                 (const void *[]){a, b}, NULL, got);
        cr_assert_arr_eq(got, cases[i].expected, sizeof got, "%s",
                         sp_node_kind_name(cases[i].kind));
    }
}

Test(graph_math, wide_means_and_maxima_match_plain_loops)
{
    enum { ROWS = 150, COLUMNS = 211 };
    float *x = draw_values(&(rng){1}, SP_FLOAT32, ROWS * COLUMNS, WHOLE), means[COLUMNS],
          maxima[COLUMNS];
    sp_node node = {SP_NODE_REDUCE, .input_count = 1, .reduce = {SP_REDUCE_MEAN}, .axes = {1, {0}}};
    run_node(node, SP_FLOAT32, (sp_shape){2, {ROWS, COLUMNS}}, (const void *[]){x}, NULL, means);
    node.reduce.kind = SP_REDUCE_MAX;
    run_node(node, SP_FLOAT32, (sp_shape){2, {ROWS, COLUMNS}}, (const void *[]){x}, NULL, maxima);
    for (int column = 0; column < COLUMNS; column++) {
        double sum = 0, largest = -INFINITY;
        for (int row = 0; row < ROWS; row++) {
            sum += x[row * COLUMNS + column];
            largest = fmax(largest, x[row * COLUMNS + column]);
        }
        cr_assert(means[column] == (float)(sum / ROWS) && maxima[column] == largest);
    }
    free(x);
}

Test(graph_math, a_local_norm_sums_the_squares_of_its_window)
{
    float got[4];
    run_node((sp_node){SP_NODE_LOCAL_NORM, .input_count = 1, .local_norm = {0, 0, 1, 11, 1, 0.5}},
             SP_FLOAT32, (sp_shape){2, {2, 2}}, (const void *[]){(float[]){1, 3, 2, 4}}, NULL, got);
    const double expected[] = {1 / 4.0, 3 / 6.0, 2 / sqrt(15), 4 / sqrt(27)};
    for (int i = 0; i < 4; i++)
        cr_assert_float_eq(got[i], expected[i], 1e-7);
}

/* The input is a ramp, so a linear resize shows each cell's coordinate. */
Test(graph_math, each_resize_mode_has_its_coordinates)
{
    const struct {
        sp_resize how;
        int64_t size;
        float expected[8];
    } cases[] = {
        {{SP_LINEAR, SP_HALF_PIXEL}, 8, {0, 0.25F, 0.75F, 1.25F, 1.75F, 2.25F, 2.75F, 3}},
        {{SP_LINEAR, SP_HALF_PIXEL}, 1, {1.5F}},
        {{SP_LINEAR, SP_HALF_PIXEL_OR_FIRST}, 1, {0}},
        {{SP_LINEAR, SP_HALF_PIXEL_UNSHIFTED}, 2, {1, 3}},
        {{SP_LINEAR, SP_ALIGN_CORNERS}, 5, {0, 0.75F, 1.5F, 2.25F, 3}},
        {{SP_LINEAR, .antialiases = true}, 2, {0.625F, 2.375F}},
        {{SP_CUBIC, .cubic = -0.5}, 2, {0.4375F, 2.5625F}},
        {{SP_NEAREST, SP_ASYMMETRIC, SP_TIES_DOWN}, 8, {0, 0, 1, 1, 2, 2, 3, 3}},
        {{SP_NEAREST, SP_ASYMMETRIC, SP_TIES_UP}, 8, {0, 1, 1, 2, 2, 3, 3, 3}},
        {{SP_NEAREST, SP_ASYMMETRIC, SP_FLOOR}, 5, {0, 0, 1, 2, 3}},
        {{SP_NEAREST, SP_ASYMMETRIC, SP_CEIL}, 3, {0, 2, 3}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        float got[8] = {0};
        run_node((sp_node){SP_NODE_RESIZE, .input_count = 1, .resize = cases[i].how}, SP_FLOAT32,
                 (sp_shape){1, {4}}, (const void *[]){(float[]){0, 1, 2, 3}}, &cases[i].size, got);
        cr_assert_arr_eq(got, cases[i].expected, sizeof got, "case %zu", i);
    }
}

/* ---- Quantized ---- */

/* The expected bytes are those of LiteRT 2.5's reference kernels. */
Test(graph_math, fixed_point_nodes_give_recorded_bytes)
{
    const int8_t x[] = {-128, -90, -41, -20, -7, 0, 9, 33, 80, 127};
    const struct {
        sp_node node;
        sp_scaling input, output;
        int8_t expected[21];
    } cases[] = {
        {{SP_NODE_FUNCTION, .function = {SP_FUNCTION_HARD_SWISH}},
         {0.047F, 5},
         {0.023F, -100},
         {-100, -100, -113, -116, -110, -105, -96, -59, 53, 127}},
        {{SP_NODE_SOFTMAX},
         {0.021F, 5},
         {1 / 256.0F, -128},
         {-127, -127, -124, -122, -120, -118, -116, -108, -75, 13}},
        {{SP_NODE_FUNCTION, .function = {SP_FUNCTION_SIGMOID}},
         {0.047F, 5},
         {1 / 256.0F, -128},
         {-128, -125, -102, -68, -35, -15, 12, 74, 121, 127}},
        {{SP_NODE_RESIZE, .resize = {SP_LINEAR}}, {1}, {1}, {-128, -106, -76, -41, -26, -14, -7,
                                                             -64,  -51,  -30, -4,  20,  43,  60,
                                                             0,    5,    16,  33,  66,  100, 127}},
        {{SP_NODE_REDUCE, .reduce = {SP_REDUCE_MEAN}, .axes = {1, {1}}},
         {0.047F, 5},
         {0.023F, -10},
         {-128, 82}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int8_t got[21] = {0};
        sp_node node = cases[i].node;
        node.input_count = 1;
        node.quantized = (sp_quantized){SP_IN_FIXED_POINT, &cases[i].input, cases[i].output};
        run_node(node, SP_INT8, (sp_shape){2, {2, 5}}, (const void *[]){x},
                 node.kind == SP_NODE_RESIZE ? (int64_t[]){3, 7} : NULL, got);
        cr_assert_arr_eq(got, cases[i].expected, sizeof got, "case %zu", i);
    }
}

static int64_t times(int64_t integer, double real)
{
    return sp_apply_multiplier(SP_ROUND_DOUBLE, integer, sp_split_multiplier(real));
}

/* Before the clamp. */
static int64_t plain_result(const sp_node *node, int headroom, int64_t a, int64_t b)
{
    const sp_scaling p = node->quantized.inputs[0], q = node->quantized.inputs[1],
                     y = node->quantized.output;
    int64_t x = a - p.zero_point, w = b - q.zero_point;
    if (node->kind == SP_NODE_CAST)
        return times(x, (double)p.scale / y.scale) + y.zero_point;
    if (node->kind == SP_NODE_MULTIPLY && node->quantized.rule == SP_IN_FLOAT)
        return lrintf((float)(x * w) * (p.scale * q.scale / y.scale) + (float)y.zero_point);
    if (node->kind == SP_NODE_MULTIPLY)
        return times(x * w, p.scale * q.scale / y.scale) + y.zero_point;
    float first = p.scale / y.scale, second = q.scale / y.scale;
    float offset =
        (float)y.zero_point - fmaf(first, (float)p.zero_point, second * (float)q.zero_point);
    if (node->quantized.rule == SP_IN_FLOAT)
        return lrintf(fmaf((float)a, first, fmaf((float)b, second, offset)));
    double common = 2.0 * fmaxf(p.scale, q.scale);
    int64_t left = times(x * (1 << headroom), p.scale / common),
            right = times(w * (1 << headroom), q.scale / common);
    return times(node->kind == SP_NODE_ADD ? left + right : left - right,
                 common / ldexp(y.scale, headroom)) +
           y.zero_point;
}

static void check_quantized_arithmetic(void)
{
    static const sp_node_kind kinds[] = {SP_NODE_ADD, SP_NODE_MULTIPLY, SP_NODE_SUBTRACT,
                                         SP_NODE_CAST};
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (int round = 0; round < 96; round++) {
        sp_dtype dtype = draw_one_in(&r, 2) ? SP_INT8 : SP_UINT8;
        bool is_wide = round % 24 >= 20; /* these rounds are in fixed point */
        dtype = is_wide ? SP_INT16 : dtype;
        int64_t lowest = sp_dtype_lowest(dtype).i, count = draw_between(&r, 1, 3000);
        sp_scaling scalings[3];
        for (int i = 0; i < 3; i++)
            scalings[i] = (sp_scaling){(float)draw_between(&r, 1, 99) / 256,
                                       is_wide ? 0 : (int32_t)(lowest + draw_between(&r, 0, 255))};
        if (is_wide && round % 4 == 1)
            scalings[2].scale *= 4096;
        sp_node node = {kinds[round % 4], .input_count = round % 4 == 3 ? 1 : 2, .cast = {dtype},
                        .quantized = {round % 8 < 2 ? SP_IN_FLOAT : SP_IN_FIXED_POINT, scalings,
                                      scalings[2], true, (int32_t)lowest + 3,
                                      (int32_t)sp_dtype_highest(dtype).i - 5}};
        uint16_t a[3000], b[3000], got[3000];
        for (int64_t i = 0; i < count; i++) {
            a[i] = (uint16_t)draw_bits(&r);
            b[i] = (uint16_t)draw_bits(&r);
        }
        run_node(node, dtype, (sp_shape){1, {count}}, (const void *[]){a, b}, NULL, got);
        for (int64_t i = 0; i < count; i++) {
            double expected = (double)plain_result(&node, is_wide ? 15 : 20, sp_load(dtype, a, i).i,
                                                   sp_load(dtype, b, i).i);
            if ((double)sp_load(dtype, got, i).i !=
                fmin(fmax(expected, node.quantized.low), node.quantized.high))
                cr_assert_fail("round %d, element %ld", round, i);
        }
    }
}

enum { MOST_BYTES = 1 << 15 };

/* Doubling a size gives weights in quarters, so the float32 node's sums are exact. */
static void check_resized_bytes(rng *r, sp_dtype dtype, sp_quantized_rule rule)
{
    sp_shape shape = {3, {draw_between(r, 1, 9), draw_between(r, 1, 9), draw_between(r, 1, 40)}};
    const int64_t sizes[] = {2 * shape.sizes[0], draw_between(r, 1, 2) * shape.sizes[1],
                             shape.sizes[2]};
    static uint8_t x[MOST_BYTES], got[MOST_BYTES];
    static float reals[MOST_BYTES], exact[MOST_BYTES];
    for (int64_t i = 0; i < shape.sizes[0] * shape.sizes[1] * shape.sizes[2]; i++) {
        x[i] = (uint8_t)draw_bits(r);
        reals[i] = (float)sp_load(dtype, x, i).i;
    }
    sp_node node = {SP_NODE_RESIZE, .input_count = 1, .resize = {SP_LINEAR}};
    run_node(node, SP_FLOAT32, shape, (const void *[]){reals}, sizes, exact);
    node.quantized = (sp_quantized){rule, &(sp_scaling){1}, {1}};
    run_node(node, dtype, shape, (const void *[]){x}, sizes, got);
    for (int64_t i = 0; i < sizes[0] * sizes[1] * sizes[2]; i++)
        if (sp_load(dtype, got, i).i !=
            (rule == SP_IN_FLOAT ? lrintf(exact[i]) : lroundf(exact[i])))
            cr_assert_fail("element %ld", i);
}

static void check_folded_bytes(rng *r, sp_dtype dtype, sp_reduce_kind kind)
{
    int64_t rows = draw_between(r, 1, 150), columns = draw_between(r, 1, 200);
    static uint8_t x[MOST_BYTES], got[MOST_BYTES];
    for (int64_t i = 0; i < rows * columns; i++)
        x[i] = (uint8_t)draw_bits(r);
    sp_node node = {
        SP_NODE_REDUCE, .input_count = 1, .reduce = {kind}, .axes = {1, {0}},
        .quantized = {SP_IN_FIXED_POINT, &(sp_scaling){1}, {kind == SP_REDUCE_SUM ? 150 : 1}}};
    run_node(node, dtype, (sp_shape){2, {rows, columns}}, (const void *[]){x}, NULL, got);
    for (int64_t column = 0; column < columns; column++) {
        int64_t sum = 0, largest = INT8_MIN;
        for (int64_t row = 0; row < rows; row++) {
            int64_t element = sp_load(dtype, x, row * columns + column).i;
            sum += element;
            largest = element > largest ? element : largest;
        }
        if (sp_load(dtype, got, column).i !=
            (kind == SP_REDUCE_SUM ? times(sum, 1 / 150.0) : largest))
            cr_assert_fail("column %ld", column);
    }
}

/* Each test is a process of its own, and the instruction set is read at its first use. */
static void check_kernels(const char *isa)
{
    setenv("SAMEPAD_ISA", isa, true);
    check_functions();
    check_quantized_arithmetic();
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (int round = 0; round < 24; round++) {
        sp_dtype dtype = round % 2 ? SP_INT8 : SP_UINT8;
        check_resized_bytes(&r, dtype, round % 4 < 2 ? SP_IN_FIXED_POINT : SP_IN_FLOAT);
        check_folded_bytes(&r, dtype, round % 4 < 2 ? SP_REDUCE_SUM : SP_REDUCE_MAX);
    }
}

Test(graph_math, baseline_kernels_match_plain_formulas)
{
    check_kernels("baseline");
}

Test(graph_math, avx2_kernels_match_plain_formulas)
{
    check_kernels("avx2");
}

Test(graph_math, avx512_kernels_match_plain_formulas)
{
    check_kernels("avx512");
}

Test(graph_math, quantizing_has_a_scale_for_each_index_and_two_rules_for_ties)
{
    const float x[] = {1, -1, 5, 1e9F, 1, -3}, scales[] = {2, 0.5F};
    const int8_t zero_points[] = {0, -100},
                 expected[2][6] = {{0, 0, 2, 127, -98, -106}, {1, -1, 3, 127, -98, -106}};
    for (int away = 0; away < 2; away++) {
        sp_graph *g = sp_graph_create(NULL);
        sp_value input = sp_graph_input(g, SP_FLOAT32, (sp_shape){2, {2, 3}});
        sp_value s = sp_graph_constant(g, SP_FLOAT32, (sp_shape){1, {2}}, scales);
        sp_value z = sp_graph_constant(g, SP_INT8, (sp_shape){1, {2}}, zero_points);
        sp_value q = NODE(g, SP_NODE_QUANTIZE, INPUTS(input, s, z), .quantize = {0, SP_INT8, away});
        sp_graph_output(g, q);
        sp_graph_output(g, NODE(g, SP_NODE_DEQUANTIZE, INPUTS(q, s, z)));
        int8_t got[6];
        float back[6];
        run_once(g, (const void *[]){x}, (void *[]){got, back});
        cr_assert_arr_eq(got, expected[away], sizeof got);
        cr_assert(back[2] == 4 + 2 * away && back[3] == 113.5F && back[5] == -3);
    }
}

/* With powers of two for scales, the float nodes are exact too. A float value that is an output
 * keeps its node from being fused. */
Test(graph_math, nodes_between_dequantize_and_quantize_work_on_the_integers)
{
    enum { CHANNELS = 4, CELLS = 512, COUNT = CHANNELS * CELLS };
    static const float unit = 0.25F, scales[CHANNELS] = {1, 0.5F, 0.25F, 2},
                       products[] = {0.25F, 0.125F, 0.0625F, 0.5F};
    static const int8_t weights[] = {1, -1, 0, 2, 3, 0, 1, -2, -1, 5, 0, 1, 0, 0, 1, 0};
    static const int32_t biases[] = {3, -7, 0, 11};
    static const uint8_t zero_point = 20;
    static uint8_t x[COUNT], got[2][COUNT];
    static float floats[3][COUNT];
    size_t memory[2];
    rng r = {1};
    for (int i = 0; i < COUNT; i++)
        x[i] = (uint8_t)draw_between(&r, 0, 50);
    for (int fuses = 0; fuses < 2; fuses++) {
        sp_graph *g = sp_graph_create(NULL);
        const sp_shape channels = {1, {CHANNELS}};
        sp_value input = sp_graph_input(g, SP_UINT8, (sp_shape){3, {1, CELLS, CHANNELS}}),
                 q = input;
        sp_value s = sp_graph_constant(g, SP_FLOAT32, (sp_shape){0}, &unit),
                 z = sp_graph_constant(g, SP_UINT8, (sp_shape){0}, &zero_point);
        sp_value w = NODE(
            g, SP_NODE_DEQUANTIZE,
            INPUTS(sp_graph_constant(g, SP_INT8, (sp_shape){3, {CHANNELS, CHANNELS, 1}}, weights),
                   sp_graph_constant(g, SP_FLOAT32, channels, scales)));
        sp_value b = NODE(g, SP_NODE_DEQUANTIZE,
                          INPUTS(sp_graph_constant(g, SP_INT32, channels, biases),
                                 sp_graph_constant(g, SP_FLOAT32, channels, products)));
        sp_value first = NODE(g, SP_NODE_DEQUANTIZE, INPUTS(q, s, z)), y = first, reals[3];
        for (int i = 0; i < 3; i++) {
            reals[i] = i == 0   ? NODE(g, SP_NODE_WINDOW, INPUTS(y, w, b),
                                       .window = {.filter_layout = SP_TAPS_LAST,
                                                  .axes = {{.before = 1, .after = -1}},
                                                  .pad_mode = SP_PAD_EXPLICIT,
                                                  .fill = SP_FILL_CONSTANT})
                       : i == 1 ? NODE(g, SP_NODE_ADD, INPUTS(y, first))
                                : NODE(g, SP_NODE_WINDOW, INPUTS(y),
                                       .window = {SP_MAX_POOL, .axes = {{.kernel = 2}},
                                                  .pad_mode = SP_PAD_SAME});
            q = NODE(g, SP_NODE_QUANTIZE, INPUTS(reals[i], s, z), .quantize.dtype = SP_UINT8);
            y = NODE(g, SP_NODE_DEQUANTIZE, INPUTS(q, s, z));
        }
        /* The small weights are known values, whose nodes an extracted graph must keep. */
        sp_graph *whole = g;
        g = sp_graph_create(NULL);
        sp_graph_extract(g, whole, NULL,
                         &(sp_subgraph){&input, (sp_value[]){q, reals[0], reals[1], reals[2]}, 1,
                                        fuses ? 1 : 4});
        sp_graph_destroy(whole);
        cr_assert(sp_graph_compile(g, NULL, NULL));
        sp_runtime *runtime = sp_graph_reshape(g, NULL, NULL, NULL);
        memory[fuses] = sp_runtime_memory(runtime);
        sp_runtime_destroy(runtime);
        run_once(g, (const void *[]){x}, (void *[]){got[fuses], floats[0], floats[1], floats[2]});
    }
    cr_assert_arr_eq(got[0], got[1], COUNT);
    cr_assert(memory[1] == COUNT && memory[0] > COUNT * sizeof(float));
}

/* A gate that is an output keeps its own node. */
Test(graph_math, a_quantized_swish_gives_the_same_bytes_as_one_table)
{
    const sp_scaling scalings[] = {{1 / 256.0F, -128}, {0.05F, 7}};
    int8_t x[256], got[2][256], gates[256];
    for (int i = 0; i < 256; i++)
        x[i] = (int8_t)(i - 128);
    for (int fuses = 0; fuses < 2; fuses++) {
        sp_graph *g = sp_graph_create(NULL);
        sp_value input = sp_graph_input(g, SP_INT8, (sp_shape){1, {256}});
        sp_value gate = NODE(g, SP_NODE_FUNCTION, INPUTS(input),
                             .quantized = {SP_IN_FIXED_POINT, &scalings[1], scalings[0]});
        sp_graph_output(g, NODE(g, SP_NODE_MULTIPLY, INPUTS(gate, input),
                                .quantized = {SP_IN_FIXED_POINT, scalings, {0.03F, -110}}));
        if (!fuses)
            sp_graph_output(g, gate);
        run_once(g, (const void *[]){x}, (void *[]){got[fuses], gates});
    }
    cr_assert_arr_eq(got[0], got[1], sizeof x);
}

Test(graph_math, a_rule_that_is_not_implemented_is_refused)
{
    sp_graph *g = sp_graph_create(NULL);
    NODE(g, SP_NODE_SOFTMAX, INPUTS(sp_graph_input(g, SP_INT16, (sp_shape){1, {4}})),
         .quantized = {SP_IN_FIXED_POINT, &(sp_scaling){1}, {1}});
    expect_refusal(g, "no fixed-point form for int16");
}
