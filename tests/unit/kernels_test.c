/* Every algorithm against the reference, on seeded random ops.
 * TEST_SEED draws other ops, and TEST_ROUNDS multiplies how many. */
#include "compare.h"
#include "core/ops/problem.h"
#include "draw.h"

#include <criterion/criterion.h>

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
    /* winograd_test.c and large_filters_test.c draw the shapes that these take. */
    sweep(SP_CONV,
          1U << SP_ALGORITHM_WINOGRAD | 1U << SP_ALGORITHM_SEPARABLE | 1U << SP_ALGORITHM_FFT);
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
