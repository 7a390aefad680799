/* What adaptive and Lp pools, masks and crops compute. The other tests hold the fast algorithms to
 * the reference, and these hold both to known values. */
#include "compare.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static sp_op line_op(sp_kind kind, sp_axis axis)
{
    return (sp_op){.kind = kind, .rank = 1, .batch = 1, .channels = 1, .axes = {axis}};
}

static void expect_values(sp_op op, const float *input, const float *filter, const float *expected,
                          int64_t count)
{
    sp_geometry geometry;
    sp_error error;
    cr_assert(sp_resolve(&op, &geometry, &error), "%s", error.message);
    cr_assert_eq(geometry.output_count, count);
    for (op.precision = SP_PRECISION_NATIVE; op.precision <= SP_PRECISION_EXACT; op.precision++) {
        float output[8];
        sp_plan *plan = sp_plan_create(&op, filter, NULL, NULL, NULL);
        cr_assert(sp_plan_run(plan, input, output, NULL, NULL, NULL));
        for (int64_t i = 0; i < count; i++) {
            bool right = isnan(expected[i])
                             ? isnan(output[i])
                             : fabsf(output[i] - expected[i]) <= 1e-5F * fabsf(expected[i]);
            cr_assert(right, "%g for %g: %s", output[i], expected[i], describe(&op));
        }
        sp_plan_destroy(plan);
    }
}

#define FLOATS(...)                                                                                \
    (const float[])                                                                                \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define EXPECTED(...) FLOATS(__VA_ARGS__), sizeof(FLOATS(__VA_ARGS__)) / sizeof(float)

static const float mixed[] = {-1, -2, 3, 4, 5};

/* These values and the next test's signed ones are PyTorch's. */
Test(meanings, adaptive_windows_overlap_and_may_outnumber_the_cells)
{
    sp_op op = line_op(SP_ADAPTIVE_AVG_POOL, (sp_axis){5, 1, 1, 1, .output = 7});
    expect_values(op, mixed, NULL, EXPECTED(-1, -1.5F, 0.5F, 3, 3.5F, 4.5F, 5));
    op = line_op(SP_ADAPTIVE_MAX_POOL, (sp_axis){5, 1, 1, 1, .output = 3});
    expect_values(op, mixed, NULL, EXPECTED(-1, 4, 5));
}

Test(meanings, an_lp_pool_may_keep_signs_and_rescale)
{
    sp_op op = line_op(SP_LP_POOL, (sp_axis){5, 2, 2, 1});
    op.ceil_mode = true;
    op.norm = (sp_norm){1, .keeps_signs = true, .rescales = true};
    expect_values(op, mixed, NULL, EXPECTED(-3, 7, 10));
    op.norm.p = 3;
    expect_values(op, mixed, NULL, EXPECTED(NAN, 4.497941F, 6.299605F));
    op.norm = (sp_norm){.p = 1};
    expect_values(op, mixed, NULL, EXPECTED(3, 7, 5));
    op.norm.p = INFINITY;
    cr_assert_not(sp_resolve(&op, &(sp_geometry){0}, NULL));
}

Test(meanings, a_norm_is_right_where_its_powers_leave_float32)
{
    sp_op op = line_op(SP_LP_POOL, (sp_axis){8, 2, 2, 1});
    const float input[] = {3e30F, 4e30F, 3e-30F, 4e-30F, 0, 0, 1e-40F, 0};
    op.norm.p = 2;
    expect_values(op, input, NULL, EXPECTED(5e30F, 5e-30F, 0, 1e-40F));
    op.norm.p = 2.5;
    expect_values(op, input, NULL, EXPECTED(4.688141e30F, 4.688141e-30F, 0, 1e-40F));
    op.norm.p = 0.25;
    expect_values(op, input, NULL, EXPECTED(5.556913e31F, 5.556913e-29F, 0, 1e-40F));
}

Test(meanings, a_mask_stands_beside_a_filter_or_in_its_place)
{
    sp_op op = line_op(SP_DILATION, (sp_axis){5, 3, 1, 1});
    op.mask = (const uint8_t[]){1, 7, 0};
    expect_values(op, mixed, NULL, EXPECTED(-1, 3, 4));
    expect_values(op, mixed, FLOATS(10, 20, 90), EXPECTED(18, 23, 24));
    op.kind = SP_EROSION;
    expect_values(op, mixed, NULL, EXPECTED(-2, 3, 4));
    op.kind = SP_MAX_POOL;
    cr_assert_not(sp_resolve(&op, &(sp_geometry){0}, NULL));
}

Test(meanings, negative_padding_crops_before_the_other_side_is_padded)
{
    sp_op op = line_op(SP_MAX_POOL, (sp_axis){5, 1, 1, 1, .before = -2, .after = 2});
    op.pad_mode = SP_PAD_EXPLICIT;
    op.fill = SP_FILL_WRAP;
    expect_values(op, mixed, NULL, EXPECTED(3, 4, 5, 3, 4));

    op.index_order = SP_INDEX_SPATIAL;
    sp_trace trace = {0};
    cr_assert(sp_trace_cell(&op, mixed, NULL, NULL, 0, &trace, NULL) && trace.index == 2);

    op = line_op(SP_AVG_POOL, (sp_axis){5, 3, 2, 1, .after = -1});
    op.pad_mode = SP_PAD_EXPLICIT;
    op.ceil_mode = true;
    expect_values(op, mixed, NULL, EXPECTED(0, 3.5F));
    op.axes[0].before = -4;
    cr_assert_not(sp_resolve(&op, &(sp_geometry){0}, NULL));
}

Test(meanings, the_longest_adaptive_window_is_the_effective_kernel)
{
    for (int64_t i = 0; i < 40 * 40; i++) {
        int64_t input = 1 + i / 40, output = 1 + i % 40, longest = 0;
        sp_op op = line_op(SP_ADAPTIVE_AVG_POOL, (sp_axis){input, 1, 1, 1, .output = output});
        for (int64_t j = 0; j < output; j++) {
            int64_t count = sp_adaptive_window(input, output, j).count;
            longest = count > longest ? count : longest;
        }
        sp_geometry geometry;
        cr_assert(sp_resolve(&op, &geometry, NULL) && geometry.axes[0].effective_kernel == longest);
    }
}

/* Windows too long for one call of a kernel, or for a scan, in tiles that share out the input. */
Test(meanings, large_adaptive_windows_match_the_reference)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (int round = 0; round < 24 * from_environment("TEST_ROUNDS", 1); round++) {
        sp_op op = draw_op(&r, round % 2 ? SP_ADAPTIVE_MAX_POOL : SP_ADAPTIVE_AVG_POOL, 1e4);
        op.batch = 1;
        op.channels = op.out_channels = op.groups = round % 3 == 0 ? 17 : draw_between(&r, 1, 3);
        int64_t side = (int64_t)pow(6e5 / (double)op.channels, 1.0 / op.rank);
        for (sp_axis *axis = op.axes; axis < op.axes + op.rank; axis++)
            *axis = (sp_axis){draw_between(&r, side / 2, side), 1, 1, 1,
                              .output = draw_between(&r, 1, 3)};
        cr_assert_str_neq(compare_on_random_values(&r, op).kernel, "reference", "%s",
                          describe(&op));
    }
}
