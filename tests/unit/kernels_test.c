/* Every kernel against the reference, on seeded random ops.
 * TEST_SEED draws other ops, and TEST_ROUNDS multiplies how many. */
#include "compare.h"
#include "core/ops/problem.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <string.h>

/* Many small ops and a few large enough to be cut into tiles; each of `kernels` must have run. */
static void sweep(sp_kind kind, const char *const kernels[2])
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1) * 100 + kind};
    int runs[2] = {0};
    for (long i = 0; i < 400 * from_environment("TEST_ROUNDS", 1); i++) {
        verdict v = compare_on_random_values(&r, draw_op(&r, kind, i % 8 == 0 ? 3e6 : 1e5));
        for (int k = 0; k < 2; k++)
            runs[k] += strcmp(v.kernel, kernels[k]) == 0;
    }
    for (int k = 0; k < 2; k++)
        cr_assert_geq(runs[k], 20, "%s ran only %d times", kernels[k], runs[k]);
}

/* Real layers mostly step by one, which has paths of its own that other draws seldom reach. */
Test(kernels, pools_that_step_by_one)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 300 * from_environment("TEST_ROUNDS", 1);) {
        sp_op op = draw_op(&r, i % 2 ? SP_MAX_POOL : SP_AVG_POOL, 2e4);
        for (sp_axis *axis = op.axes; axis < op.axes + op.rank; axis++) {
            axis->stride = axis->dilation = draw_one_in(&r, 8) ? 2 : 1;
            axis->kernel = i % 3 == 0 ? 3 : draw_between(&r, 2, 9);
        }
        op.channels = op.out_channels = op.groups =
            i % 5 == 0 ? draw_between(&r, 60, 150) : op.channels;
        sp_geometry g;
        if (op.rank == 2 && sp_resolve(&op, &g, NULL) && g.output_count < 30000)
            i += strcmp(compare_on_random_values(&r, op).kernel, "pooling") == 0;
    }
}

Test(kernels, convolution_to_few_channels)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 60 * from_environment("TEST_ROUNDS", 1);) {
        sp_op op = draw_op(&r, i % 2 ? SP_CONV : SP_CONV_TRANSPOSE, 1e3);
        op.groups = draw_between(&r, 1, 2);
        op.channels = op.groups * draw_between(&r, 16, 100);
        op.out_channels = op.groups * draw_between(&r, 1, 7);
        if (op.filter_layout != SP_TAPS_ONLY)
            i += strcmp(compare_on_random_values(&r, op).kernel, "dots") == 0;
    }
}

Test(kernels, convolution)
{
    sweep(SP_CONV, (const char *[]){"dense", "stencil"});
}

Test(kernels, transposed_convolution)
{
    sweep(SP_CONV_TRANSPOSE, (const char *[]){"dense", "stencil"});
}

Test(kernels, max_pool)
{
    sweep(SP_MAX_POOL, (const char *[]){"pooling", "scanning"});
}

Test(kernels, average_pool)
{
    sweep(SP_AVG_POOL, (const char *[]){"pooling", "pooling"});
}

Test(kernels, dilation)
{
    sweep(SP_DILATION, (const char *[]){"stencil", "pooling"});
}

Test(kernels, erosion)
{
    sweep(SP_EROSION, (const char *[]){"stencil", "footprint"});
}
