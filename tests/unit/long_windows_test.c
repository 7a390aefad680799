/* Windows too long for one call of a kernel: their sums must not drift, and their parts must join.
 */
#include "compare.h"
#include "core/ops/problem.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static sp_op window_1d(sp_kind kind, int64_t input, int64_t taps, int64_t channels, int64_t outputs)
{
    return (sp_op){.kind = kind,
                   .rank = 1,
                   .batch = 1,
                   .channels = channels,
                   .out_channels = outputs,
                   .groups = 1,
                   .axes = {{input, taps, 1, 1}}};
}

/* With equal terms every addition rounds the same way, so errors add up and never cancel. */
static void expect_no_drift(sp_op op, const char *kernel)
{
    sp_geometry g;
    cr_assert(sp_resolve(&op, &g, NULL));
    float *input = fill_values(SP_FLOAT32, g.input_count, 0.1);
    float *filter = fill_values(SP_FLOAT32, g.filter_count, 0.7);
    float *output = fill_values(SP_FLOAT32, g.output_count, 0);
    int64_t products = g.filter_count / g.out_channels;
    double truth = op.kind == SP_AVG_POOL ? 0.1F : (double)products * 0.1F * 0.7F;
    for (sp_isa isa = SP_ISA_BASELINE; isa <= sp_default_isa(); isa++) {
        sp_plan *plan = sp_plan_create(&op, filter, NULL, &(sp_plan_options){.isa = isa}, NULL);
        cr_assert(sp_plan_run(plan, input, output, NULL, NULL, NULL));
        cr_assert_str_eq(sp_plan_kernel(plan), kernel, "%s", describe(&op));
        for (int64_t i = 0; i < g.output_count; i++)
            if (!(fabs(output[i] - truth) <= (1e-5 + 1024 * 0x1p-24) * truth))
                cr_assert_fail("%.9g for %.9g: %s", output[i], truth, describe(&op));
        sp_plan_destroy(plan);
    }
    free(input);
    free(filter);
    free(output);
}

Test(long_windows, averages_of_constants_do_not_drift)
{
    expect_no_drift(window_1d(SP_AVG_POOL, 20000000, 20000000, 1, 1), "regions");
    expect_no_drift(window_1d(SP_AVG_POOL, 20000001, 20000000, 1, 1), "pooling");
    expect_no_drift(window_1d(SP_AVG_POOL, 200000, 100000, 16, 16), "pooling");
    sp_op strided = window_1d(SP_AVG_POOL, 2000000, 1000000, 1, 1);
    strided.axes[0].stride = 100001;
    expect_no_drift(strided, "pooling");
    sp_op square = window_1d(SP_AVG_POOL, 900, 896, 1, 1); /* the longest sum that slides */
    square.rank = 2;
    square.axes[1] = square.axes[0];
    expect_no_drift(square, "pooling");
}

Test(long_windows, convolutions_of_constants_do_not_drift)
{
    expect_no_drift(window_1d(SP_CONV, 1000015, 1000000, 1, 1), "pooling");
    expect_no_drift(window_1d(SP_CONV, 500015, 500000, 2, 1), "stencil");
    expect_no_drift(window_1d(SP_CONV, 100003, 100000, 3, 16), "dense");
    expect_no_drift(window_1d(SP_CONV, 2, 1, 300000, 16), "dense");
    expect_no_drift(window_1d(SP_CONV, 30000, 30000, 64, 1), "dots");
    sp_op layer = window_1d(SP_CONV, 3, 3, 512, 16);
    layer.rank = 2;
    layer.axes[1] = layer.axes[0];
    expect_no_drift(layer, "dense");
    layer.axes[0].input = layer.axes[1].input = 14;
    expect_no_drift(layer, "winograd");
}

/* Such tiles are folded in pieces and bands. The reference would take long, so it checks a sample.
 */
Test(long_windows, wide_windows_over_large_tensors)
{
    static const struct {
        int rank;
        int64_t channels, input, kernel, stride;
    } shapes[] = {{3, 1, 45, 15, 1},
                  {2, 1, 700, 131, 1},
                  {2, 3, 400, 75, 3},
                  {2, 20, 150, 61, 2},
                  {2, 1, 300, 151, 75}};
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (size_t i = 0; i < 4 * sizeof shapes / sizeof *shapes; i++) {
        sp_op op = {i % 2 ? SP_MAX_POOL : SP_AVG_POOL,
                    SP_FLOAT32,
                    .layout = (sp_layout)(i / 2 % 2),
                    .rank = shapes[i / 4].rank,
                    .batch = 1,
                    .channels = shapes[i / 4].channels,
                    .pad_mode = SP_PAD_SAME};
        for (int axis = 0; axis < op.rank; axis++)
            op.axes[axis] =
                (sp_axis){shapes[i / 4].input, shapes[i / 4].kernel, shapes[i / 4].stride, 1};
        sp_geometry g;
        cr_assert(sp_resolve(&op, &g, NULL));
        float *input = draw_values(&r, SP_FLOAT32, g.input_count, ORDINARY);
        float *output = fill_values(SP_FLOAT32, g.output_count, 0);
        sp_plan *plan = sp_plan_create(&op, NULL, NULL, NULL, NULL);
        cr_assert(sp_plan_run(plan, input, output, NULL, NULL, NULL));
        for (int sample = 0; sample < 40; sample++) {
            int64_t cell = draw_between(&r, 0, g.output_count - 1);
            sp_trace exact = {0};
            cr_assert(sp_trace_cell(&op, input, NULL, NULL, cell, &exact, NULL));
            cr_assert_leq(fabs(output[cell] - exact.value.f), i % 2 ? 0 : 1e-6, "%s",
                          describe(&op));
        }
        sp_plan_destroy(plan);
        free(input);
        free(output);
    }
}

Test(long_windows, a_transposed_convolution_of_many_passes_is_tiled)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    sp_op op = window_1d(SP_CONV_TRANSPOSE, 8, 5000, 1, 1);
    op.axes[0].stride = 5000;
    float *input = draw_values(&r, SP_FLOAT32, 8, ORDINARY),
          *filter = draw_values(&r, SP_FLOAT32, 5000, ORDINARY);
    cr_assert_str_neq(compare_with_reference(&(trial){op, input, filter}).kernel, "reference");
    free(input);
    free(filter);
}

Test(long_windows, tiny_weights_keep_their_bits)
{
    rng r = {1};
    sp_op op = window_1d(SP_CONV, 18, 3, 16, 16);
    op.rank = 2;
    op.axes[1] = op.axes[0];
    float *input = fill_values(SP_FLOAT32, 18 * 18 * 16, 1e15);
    float *filter = draw_values(&r, SP_FLOAT32, 9 * 16 * 16, ORDINARY);
    for (int i = 0; i < 9 * 16; i++)
        filter[i * 16] *= 1e-42F; /* one output channel */
    compare_with_reference(&(trial){op, input, filter});
    free(input);
    free(filter);
}

/* Stretches one axis of a small op, or its channels, until the window is long. */
static sp_op draw_long_op(rng *r, sp_kind kind)
{
    for (;;) {
        sp_op op = draw_op(r, kind, 3e3);
        sp_axis *axis = &op.axes[draw_between(r, 0, op.rank - 1)];
        if (sp_kind_info_of(kind)->is_convolution && op.filter_layout != SP_TAPS_ONLY &&
            draw_one_in(r, 2)) {
            op.channels = op.groups * draw_between(r, 100, 9000);
        } else {
            axis->kernel = draw_between(r, 200, 2500);
            axis->input += draw_between(r, 0, axis->kernel * axis->dilation * 5 / 4);
        }
        sp_problem problem;
        if (!sp_problem_init(&problem, &op, NULL))
            continue;
        double taps = (double)(problem.geometry.output_count * problem.group_in);
        for (int i = 0; i < op.rank; i++)
            taps *= (double)op.axes[i].kernel;
        if (taps <= 2e6 && problem.geometry.padded_count <= 1000000)
            return op;
    }
}

Test(long_windows, every_kind_matches_the_reference)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 180 * from_environment("TEST_ROUNDS", 1); i++)
        compare_on_random_values(&r, draw_long_op(&r, (sp_kind)(i % (SP_EROSION + 1))));
}
