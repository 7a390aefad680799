/* Every algorithm for quantized ops against the reference, bit for bit, on every build that the CPU
 * has. TEST_SEED draws other ops, and TEST_ROUNDS multiplies how many. */
#include "core/engine/create.h"
#include "core/ops/problem.h"
#include "quantized_draw.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct tally {
    int runs[SP_ALGORITHM_COUNT];
} tally;

static rng seeded(uint64_t test)
{
    return (rng){(uint64_t)from_environment("TEST_SEED", 1) * 100 + test};
}

static long rounds(long usual)
{
    return usual * from_environment("TEST_ROUNDS", 1);
}

static int64_t count_outputs(const sp_op *op)
{
    sp_geometry geometry;
    sp_error error;
    cr_assert(sp_resolve(op, &geometry, &error), "%s: %s", error.message, describe(op));
    return geometry.output_count;
}

static void *run_plan(const quantized_trial *t, const sp_plan *plan, const sp_run_options *options)
{
    int64_t count = count_outputs(&t->op);
    size_t bytes = (size_t)count * sp_dtype_size(sp_operand_dtype(&t->op, &t->op.output));
    void *output = memset(malloc(bytes), 0x5a, bytes);
    int64_t *indices = t->op.index_order ? calloc((size_t)count, sizeof *indices) : NULL;
    cr_assert(plan);
    cr_assert(sp_plan_run(plan, t->input, output, indices, options, NULL));
    free(indices);
    return output;
}

static void check_plan(const quantized_trial *t, const sp_plan *plan, const sp_run_options *options,
                       const void *truth, sp_isa isa)
{
    const sp_op *op = &t->op;
    sp_dtype dtype = sp_operand_dtype(op, &op->output);
    int64_t count = count_outputs(op);
    void *output = run_plan(t, plan, options);
    bool differs = memcmp(output, truth, (size_t)count * sp_dtype_size(dtype)) != 0;
    for (int64_t i = 0; i < count && differs; i++) {
        int64_t expected = sp_load(dtype, truth, i).i, got = sp_load(dtype, output, i).i;
        if (expected != got)
            cr_assert_fail("%s on %s by %s, element %" PRId64 ": expected %" PRId64 ", got %" PRId64
                           ": %s",
                           sp_plan_kernel(plan), sp_isa_name(isa),
                           sp_rounding_info_of(op->quantization.rounding).name, i, expected, got,
                           describe(op));
    }
    free(output);
}

static sp_plan *force(const quantized_trial *t, unsigned algorithms, const sp_plan_options *options)
{
    const sp_plan_choices choices = {.excluded = ~algorithms};
    sp_error error;
    sp_plan *plan = sp_plan_create_with(&t->op, t->filter, t->bias, options, &choices, &error);
    cr_assert(plan, "%s: %s", error.message, describe(&t->op));
    return plan;
}

static void *truth_of(const quantized_trial *t, const sp_run_options *options)
{
    sp_plan *reference = force(t, 0, NULL);
    void *truth = run_plan(t, reference, options);
    sp_plan_destroy(reference);
    return truth;
}

static void compare_trial(const quantized_trial *t, const sp_run_options *options, tally *tested)
{
    void *truth = truth_of(t, options);
    for (sp_isa isa = SP_ISA_BASELINE; isa < SP_ISA_COUNT; isa++) {
        for (int id = 0; id < SP_ALGORITHM_COUNT && sp_quantized_isa(isa) == isa; id++) {
            if (!(sp_kind_info_of(t->op.kind)->quantized_algorithms & 1U << id))
                continue;
            sp_plan *plan = force(
                t, 1U << id, &(sp_plan_options){.isa = isa, .threads = options->threads ? 3 : 1});
            if (strcmp(sp_plan_kernel(plan), "reference") != 0) {
                check_plan(t, plan, options, truth, isa);
                tested->runs[id] += isa == SP_ISA_BASELINE;
            }
            sp_plan_destroy(plan);
        }
    }
    free(truth);
}

/* Some trials run on three threads, and some have an epilogue. */
static void compare(rng *r, sp_op op, sp_threads *threads, tally *tested)
{
    quantized_trial t = draw_quantized(r, op);
    void *other =
        draw_values(r, sp_operand_dtype(&t.op, &t.op.output), count_outputs(&t.op), WHOLE);
    const sp_epilogue epilogue = {other, .clips = true, .low.i = 3, .high.i = 120};
    const sp_run_options options = {.threads = draw_one_in(r, 3) ? threads : NULL,
                                    .epilogue = draw_one_in(r, 10) ? &epilogue : NULL};
    compare_trial(&t, &options, tested);
    free(other);
    discard_quantized(&t);
}

/* Many small ops, and a few that are large enough to be cut into tiles. */
static void sweep(sp_kind kind, long trials)
{
    rng r = seeded(kind);
    sp_threads *threads = sp_threads_create(3, false);
    tally tested = {0};
    for (long i = 0; i < rounds(trials); i++)
        compare(&r, draw_op(&r, kind, i % 16 == 0 ? 2e6 : 4e4), threads, &tested);
    for (int id = 0; id < SP_ALGORITHM_COUNT; id++)
        if (sp_kind_info_of(kind)->quantized_algorithms & 1U << id)
            cr_assert_geq(tested.runs[id], 10, "algorithm %d ran %d times", id, tested.runs[id]);
    sp_threads_destroy(threads);
}

Test(quantized_kernels, convolution)
{
    sweep(SP_CONV, 800);
}

Test(quantized_kernels, transposed_convolution)
{
    sweep(SP_CONV_TRANSPOSE, 300);
}

Test(quantized_kernels, average_pool)
{
    sweep(SP_AVG_POOL, 400);
}

Test(quantized_kernels, max_pool)
{
    sweep(SP_MAX_POOL, 150);
}

typedef struct layer {
    int64_t size, in, out, groups, kernel, stride;
} layer;

static sp_op op_of_layer(layer l)
{
    const sp_axis axis = {l.size, l.kernel, l.stride, 1};
    return (sp_op){.kind = SP_CONV,
                   .rank = 2,
                   .batch = 1,
                   .channels = l.in,
                   .out_channels = l.out,
                   .groups = l.groups,
                   .axes = {axis, axis},
                   .pad_mode = SP_PAD_SAME};
}

/* Other draws seldom have many channels on both sides, or sums that are taken in parts. */
Test(quantized_kernels, layers_of_networks)
{
    const layer layers[] = {
        {20, 3, 32, 1, 3, 2},     {9, 3, 64, 1, 7, 2},      {7, 32, 80, 1, 3, 1},
        {14, 16, 96, 1, 1, 1},    {8, 64, 48, 1, 1, 2},     {1, 1280, 100, 1, 1, 1},
        {1, 70000, 3, 1, 1, 1},   {45, 32, 32, 32, 3, 1},   {29, 96, 96, 96, 3, 2},
        {7, 960, 960, 960, 3, 1}, {9, 144, 144, 144, 5, 1}, {10, 32, 32, 8, 3, 1},
    };
    rng r = seeded(50);
    sp_threads *threads = sp_threads_create(3, false);
    tally tested = {0};
    for (long round = 0; round < rounds(4); round++)
        for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
            compare(&r, op_of_layer(layers[i]), threads, &tested);
    cr_assert_eq(tested.runs[SP_ALGORITHM_QUANTIZED_DENSE], rounds(4 * 12));
    cr_assert_eq(tested.runs[SP_ALGORITHM_QUANTIZED_DEPTHWISE], rounds(4 * 4));
    sp_threads_destroy(threads);
}

/* Each channel's accumulators are 256 neighbours around a step of its output, where one wrong bit
 * in a constant or one rounding too many shows. They reach the ends of the int32 range. */
Test(quantized_kernels, accumulators_around_a_step)
{
    enum { CELLS = 256, CHANNELS = 64 };
    rng r = seeded(52);
    int8_t input[CELLS], filter[CHANNELS];
    int32_t bias[CHANNELS];
    float scales[CHANNELS];
    for (int i = 0; i < CELLS; i++)
        input[i] = (int8_t)(i + INT8_MIN);
    memset(filter, 1, sizeof filter);
    for (long round = 0; round < rounds(100); round++) {
        quantized_trial t = {op_of_layer((layer){16, 1, CHANNELS, 1, 1, 1}), input, filter, bias};
        t.op.dtype = SP_INT8;
        t.op.quantization.rounding = draw_quantized_rule(&r, SP_CONV);
        t.op.quantization.input_scale = 0.3F;
        t.op.quantization.output_scale = 0.7F;
        t.op.quantization.filter_scales = (sp_channel_floats){scales, round % 3 ? CHANNELS : 1};
        double bits = round % 2 ? 24 : (double)draw_between(&r, 0, 23);
        for (int i = 0; i < CHANNELS; i++) {
            scales[i] = (float)exp2(draw_signed(&r) - bits);
            double step =
                ((double)draw_between(&r, -128, 127) + 0.5) / sp_scaling_of(&t.op, i).real;
            bias[i] = (int32_t)fmax(fmin(step, INT32_MAX), INT32_MIN);
        }
        compare_trial(&t, &(sp_run_options){0}, &(tally){0});
    }
}

/* Every product is the largest there is, and 257 of them overflow an int32. */
Test(quantized_kernels, wide_sums_of_the_largest_products)
{
    enum { MOST_TAPS = 600 };
    int16_t input[MOST_TAPS];
    int8_t filter[MOST_TAPS];
    for (int i = 0; i < MOST_TAPS; i++) {
        input[i] = INT16_MIN;
        filter[i] = INT8_MIN;
    }
    const int32_t zero_point = INT8_MAX;
    const int64_t taps[] = {256, 257, MOST_TAPS};
    tally tested = {0};
    for (size_t i = 0; i < sizeof taps / sizeof *taps; i++) {
        const sp_op op = {.kind = SP_CONV,
                          .dtype = SP_INT16,
                          .rank = 1,
                          .batch = 1,
                          .channels = 1,
                          .out_channels = 1,
                          .groups = 1,
                          .axes = {{taps[i], taps[i], 1, 1}},
                          .quantization = {SP_ROUND_NONE, .filter_zero_points = {&zero_point, 1}}};
        const quantized_trial t = {op, input, filter};
        int64_t *truth = truth_of(&t, NULL);
        cr_assert_eq(*truth, taps[i] * 32768 * 255);
        free(truth);
        compare_trial(&t, &(sp_run_options){0}, &tested);
    }
    cr_assert_eq(tested.runs[SP_ALGORITHM_QUANTIZED_DENSE], 3);
}

/* The first plan is made for other sizes. */
Test(quantized_kernels, resized_plans)
{
    rng r = seeded(51);
    long resized = 0;
    for (long i = 0; i < rounds(200); i++) {
        quantized_trial t =
            draw_quantized(&r, draw_op(&r, i % 4 ? SP_CONV : SP_CONV_TRANSPOSE, 3e4));
        void *truth = truth_of(&t, NULL);
        sp_op first = t.op;
        int64_t sizes[SP_MAX_RANK];
        for (int axis = 0; axis < first.rank; axis++) {
            sizes[axis] = first.axes[axis].input;
            first.axes[axis].input = draw_between(&r, 1, 2 * sizes[axis] + 2);
        }
        sp_isa isa = (sp_isa)draw_between(&r, 0, SP_ISA_COUNT - 1);
        const sp_plan_options options = {.isa = isa, .resizable = true};
        sp_plan *plan = sp_plan_create(&first, t.filter, t.bias, &options, NULL);
        if (plan && sp_plan_is_resizable(plan)) {
            sp_plan *other = sp_plan_resize(plan, t.op.batch, sizes, NULL, NULL);
            check_plan(&t, other, NULL, truth, isa);
            sp_plan_destroy(other);
            resized++;
        }
        sp_plan_destroy(plan);
        free(truth);
        discard_quantized(&t);
    }
    cr_assert_geq(resized, rounds(120));
}
