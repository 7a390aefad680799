/* Every algorithm against the reference, on seeded random ops.
 * TEST_SEED draws other ops, and TEST_ROUNDS multiplies how many. */
#include "compare.h"
#include "core/ops/reference.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>

/* Many small ops, and a few that are large enough to be cut into tiles. */
static void sweep(sp_kind kind, unsigned untested)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1) * 100 + kind};
    int runs[SP_ALGORITHM_COUNT] = {0};
    for (long i = 0; i < 400 * from_environment("TEST_ROUNDS", 1); i++) {
        verdict v = compare_on_random_values(&r, draw_op(&r, kind, i % 8 == 0 ? 3e6 : 1e5));
        for (int id = 0; id < SP_ALGORITHM_COUNT; id++)
            runs[id] += (int)(v.tested >> id & 1);
    }
    for (int id = 0; id < SP_ALGORITHM_COUNT; id++)
        if (sp_kind_info_of(kind)->algorithms & ~untested & (1U << id))
            cr_assert_geq(runs[id], 20, "algorithm %d ran only %d times", id, runs[id]);
}

/* Real layers mostly step by one, which has paths of its own that other draws seldom reach. */
Test(kernels, pools_that_step_by_one)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 300 * from_environment("TEST_ROUNDS", 1);) {
        sp_op op = draw_op(&r, i % 2 ? SP_MAX_POOL : SP_AVG_POOL, 2e4);
        op.index_order = SP_INDEX_NONE;
        op.nan_rule = draw_one_in(&r, 2) ? SP_NAN_IGNORED : SP_NAN_PROPAGATES;
        for (sp_axis *axis = op.axes; axis < op.axes + op.rank; axis++) {
            axis->stride = axis->dilation = draw_one_in(&r, 8) ? 2 : 1;
            axis->kernel = i % 3 == 0 ? 3 : draw_between(&r, 2, 9);
        }
        op.channels = op.out_channels = op.groups =
            i % 5 == 0 ? draw_between(&r, 60, 150) : op.channels;
        sp_geometry g;
        if (op.rank != 2 || !sp_resolve(&op, &g, NULL) || g.output_count >= 30000)
            continue;
        cr_assert(compare_on_random_values(&r, op).tested & 1U << SP_ALGORITHM_POOLING);
        i++;
    }
}

/* A window several times its stride slides, and other draws seldom have one. */
Test(kernels, strided_pools_with_long_windows)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 60 * from_environment("TEST_ROUNDS", 1);) {
        sp_op op = draw_op(&r, i % 2 ? SP_MAX_POOL : SP_AVG_POOL, 2e4);
        op.index_order = SP_INDEX_NONE;
        sp_axis *axis = &op.axes[draw_between(&r, 0, op.rank - 1)];
        axis->dilation = draw_between(&r, 1, 2);
        axis->stride = axis->dilation * draw_between(&r, 2, 4);
        axis->kernel = draw_between(&r, 10, 45);
        axis->input += draw_between(&r, 20, 150);
        sp_problem problem;
        if (!sp_problem_init(&problem, &op, NULL) || sp_reference_taps(&problem) > 3e5)
            continue;
        compare_on_random_values(&r, op);
        i++;
    }
}

/* With few NaNs, some tiles are folded in any order and others are scanned. */
Test(kernels, one_nan_under_a_rule_that_depends_on_order)
{
    enum { HEIGHT = 60, WIDTH = 500, CHANNELS = 3, CELLS = HEIGHT * WIDTH * CHANNELS };
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (int i = 0; i < 4; i++) {
        sp_op op = {SP_MAX_POOL,
                    SP_FLOAT32,
                    .layout = (sp_layout)(i / 2),
                    .rank = 2,
                    .batch = 1,
                    .channels = CHANNELS,
                    .axes = {{HEIGHT, 5, 2, 1}, {WIDTH, 4, 2, 1}},
                    .pad_mode = SP_PAD_SAME,
                    .nan_rule = i % 2 ? SP_NAN_IF_FIRST : SP_NAN_RESTARTS};
        float *input = draw_values(&r, SP_FLOAT32, CELLS, ORDINARY);
        input[draw_between(&r, 0, CELLS - 1)] = NAN;
        cr_assert(compare_with_reference(&(trial){op, input}).tested & 1U << SP_ALGORITHM_POOLING);
        free(input);
    }
}

Test(kernels, small_depthwise_filters_that_step_by_one)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    int runs = 0;
    for (long i = 0; i < 100 * from_environment("TEST_ROUNDS", 1); i++) {
        sp_op op = draw_op(&r, SP_CONV, 1e4);
        op.rank = 2;
        op.pad_mode = SP_PAD_EXPLICIT;
        op.channels = op.out_channels = op.groups = draw_between(&r, 1, 3);
        bool is_wide = i % 50 == 0; /* enough to be cut along both axes */
        for (int axis = 0; axis < 2; axis++) {
            int64_t kernel = is_wide ? 2 : draw_between(&r, 2 - axis, 7 + 2 * axis);
            op.axes[axis] = (sp_axis){draw_between(&r, axis ? 9 : 14, axis ? 50 : 24),
                                      kernel,
                                      1,
                                      1,
                                      draw_between(&r, 0, kernel - 1),
                                      draw_between(&r, 0, kernel - 1)};
        }
        if (is_wide) {
            op.batch = op.channels = op.out_channels = op.groups = 1;
            op.axes[0].input = 34;
            op.axes[1].input = 4200;
        }
        runs += (int)(compare_on_random_values(&r, op).tested >> SP_ALGORITHM_BANDS & 1);
    }
    cr_assert_geq(runs, 80); /* it declines only filters that are not finite */
}

Test(kernels, convolution_to_few_channels)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    int runs = 0;
    for (long i = 0; i < 80 * from_environment("TEST_ROUNDS", 1); i++) {
        sp_op op = draw_op(&r, i % 2 ? SP_CONV : SP_CONV_TRANSPOSE, 1e3);
        op.groups = draw_between(&r, 1, 2);
        op.channels = op.groups * draw_between(&r, 16, 100);
        op.out_channels = op.groups * draw_between(&r, 1, 7);
        if (op.filter_layout == SP_TAPS_ONLY)
            op.filter_layout = SP_TAPS_LAST;
        runs += (int)(compare_on_random_values(&r, op).tested >> SP_ALGORITHM_DOTS & 1);
    }
    cr_assert_geq(runs, 60); /* it declines only filters that are not finite */
}

Test(kernels, convolution)
{
    /* Other tests draw the shapes that these take. */
    sweep(SP_CONV, 1U << SP_ALGORITHM_WINOGRAD | 1U << SP_ALGORITHM_SEPARABLE |
                       1U << SP_ALGORITHM_FFT | 1U << SP_ALGORITHM_POOLING |
                       1U << SP_ALGORITHM_BANDS);
}

Test(kernels, transposed_convolution)
{
    sweep(SP_CONV_TRANSPOSE, 0);
}

Test(kernels, max_pool)
{
    sweep(SP_MAX_POOL, 0);
}

Test(kernels, average_pool)
{
    sweep(SP_AVG_POOL, 0);
}

Test(kernels, dilation)
{
    sweep(SP_DILATION, 0);
}

Test(kernels, erosion)
{
    sweep(SP_EROSION, 0);
}

Test(kernels, adaptive_max_pool)
{
    sweep(SP_ADAPTIVE_MAX_POOL, 0);
}

Test(kernels, adaptive_average_pool)
{
    sweep(SP_ADAPTIVE_AVG_POOL, 0);
}

Test(kernels, lp_pool)
{
    sweep(SP_LP_POOL, 0);
}
