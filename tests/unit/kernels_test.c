/* Every kernel against the reference, on seeded random ops.
 * TEST_SEED draws other ops, and TEST_ROUNDS multiplies how many. */
#include "compare.h"
#include "core/op.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static long from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

/* Leaves out taps at random, the same ones in every channel. */
static void carve_footprint(rng *r, sp_op *op, void *filter, int64_t count)
{
    bool is_float = sp_dtype_kind(op->dtype) == 'f';
    sp_scalar outside = is_float ? (sp_scalar){.f = -INFINITY} : (sp_scalar){.i = 1};
    int64_t rarity = draw_between(r, 2, 12);
    op->footprint = !is_float || draw_one_in(r, 4);
    op->filter_layout = SP_TAPS_ONLY;
    for (int64_t i = 0; i < count; i++)
        sp_store(op->dtype, filter, i, draw_one_in(r, rarity) ? outside : (sp_scalar){0});
}

static verdict try_op(rng *r, sp_op op)
{
    sp_geometry geometry;
    cr_assert(sp_resolve(&op, &geometry, NULL));
    flavour taste = (flavour)draw_between(r, 0, FLAVOURS - 1);
    /* Outliers would overflow a half, where the order of a sum decides between infinities. */
    if (taste == OUTLIERS && op.precision == SP_PRECISION_FLOAT16)
        taste = ORDINARY;
    flavour weights = taste == WHOLE || (taste == EXTREME && draw_one_in(r, 3)) ? taste : ORDINARY;

    void *input = draw_values(r, op.dtype, geometry.input_count, taste);
    void *filter = draw_values(r, op.dtype, geometry.filter_count, weights);
    void *bias = draw_values(r, op.dtype, geometry.out_channels, weights);
    if (!sp_is_conv(op.kind) && draw_one_in(r, 3))
        memset(filter, 0, (size_t)geometry.filter_count * sp_dtype_size(op.dtype));
    else if (!sp_is_conv(op.kind) && draw_one_in(r, 3))
        carve_footprint(r, &op, filter, geometry.filter_count);
    trial t = {op, input, filter, draw_one_in(r, 2) ? bias : NULL, taste == WHOLE};
    verdict v = compare_with_reference(&t);
    free(input);
    free(filter);
    free(bias);
    return v;
}

/* Many small ops and a few large enough to be cut into tiles; each of `kernels` must have run. */
static void sweep(sp_kind kind, const char *const kernels[2])
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1) * 100 + kind};
    int runs[2] = {0};
    for (long i = 0; i < 400 * from_environment("TEST_ROUNDS", 1); i++) {
        verdict v = try_op(&r, draw_op(&r, kind, i % 8 == 0 ? 3e6 : 1e5));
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
            i += strcmp(try_op(&r, op).kernel, "pooling") == 0;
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
            i += strcmp(try_op(&r, op).kernel, "dots") == 0;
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
