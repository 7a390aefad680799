/* The algorithms for large depthwise filters: two passes for those of rank 1, pooling for a box,
 * and the FFT. */
#include "compare.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

static sp_op depthwise(int rank, int64_t channels, int64_t size, int64_t kernel)
{
    sp_op op = {SP_CONV,
                SP_FLOAT32,
                .filter_layout = SP_TAPS_LAST,
                .rank = rank,
                .batch = 1,
                .channels = channels,
                .out_channels = channels,
                .groups = channels,
                .pad_mode = SP_PAD_SAME,
                .fill = SP_FILL_CONSTANT};
    for (int i = 0; i < rank; i++)
        op.axes[i] = (sp_axis){size, kernel, 1, 1};
    return op;
}

static sp_op draw_depthwise(rng *r, int least_rank, bool steps_by_one)
{
    static const int64_t channels[] = {1, 1, 3, 5, 16, 19};
    static const int64_t least_kernels[] = {0, 64, 8, 4}, sizes[] = {0, 3000, 70, 14};
    for (;;) {
        int rank = (int)draw_between(r, least_rank, 3);
        sp_op op = depthwise(rank, channels[draw_between(r, 0, 5)], 1, 1);
        op.batch = draw_between(r, 1, 2);
        op.layout = (sp_layout)draw_between(r, 0, 1);
        op.filter_layout = draw_one_in(r, 2) ? SP_TAPS_LAST : SP_TAPS_ONLY;
        op.pad_mode = (sp_pad_mode)draw_between(r, SP_PAD_VALID, SP_PAD_CAUSAL);
        op.fill = (sp_fill)draw_between(r, SP_FILL_IGNORED, SP_FILL_WRAP);
        for (sp_axis *axis = op.axes; axis < op.axes + rank; axis++) {
            int64_t least = steps_by_one ? least_kernels[rank] : 1;
            *axis = (sp_axis){draw_between(r, 1, sizes[rank]),
                              draw_between(r, least, 2 * least_kernels[rank]), 1, 1};
            axis->stride += !steps_by_one && draw_one_in(r, 4);
            axis->dilation += !steps_by_one && draw_one_in(r, 4);
        }
        sp_geometry g;
        if (!sp_resolve(&op, &g, NULL))
            continue;
        int64_t taps =
            op.filter_layout == SP_TAPS_ONLY ? g.filter_count : g.filter_count / op.channels;
        if (g.output_count * taps < 600000)
            return op;
    }
}

/* Makes each channel's filter the product of its first row along every axis. */
static void make_separable(const sp_op *op, float *filter, int64_t count)
{
    int64_t taps = 1;
    for (int i = 0; i < op->rank; i++)
        taps *= op->axes[i].kernel;
    for (int64_t i = count - 1; i >= 0; i--) {
        const float *own = filter + i / taps * taps;
        double product = 1;
        for (int64_t axis = op->rank - 1, step = 1; axis >= 0; step *= op->axes[axis--].kernel) {
            int64_t tap = i % taps / step % op->axes[axis].kernel;
            product *= tap == 0 ? 1 : own[tap * step];
        }
        filter[i] = (float)product;
    }
}

static verdict compare_drawn(rng *r, sp_op op, bool separable)
{
    sp_geometry g;
    cr_assert(sp_resolve(&op, &g, NULL));
    distribution values = (distribution)draw_between(r, 0, DISTRIBUTIONS - 1);
    bool whole = values == WHOLE && separable;
    void *input = draw_values(r, SP_FLOAT32, g.input_count, values);
    float *filter = draw_values(r, SP_FLOAT32, g.filter_count, whole ? WHOLE : ORDINARY);
    void *bias = draw_values(r, SP_FLOAT32, op.channels, whole ? WHOLE : ORDINARY);
    if (separable)
        make_separable(&op, filter, g.filter_count);
    verdict v = compare_with_reference(&(trial){op, input, filter, bias, whole});
    free(input);
    free(filter);
    free(bias);
    return v;
}

Test(large_filters, those_of_rank_one_go_axis_by_axis)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 80 * from_environment("TEST_ROUNDS", 1); i++) {
        sp_op op = draw_depthwise(&r, 2, false);
        cr_assert(compare_drawn(&r, op, true).tested & 1U << SP_ALGORITHM_SEPARABLE, "%s",
                  describe(&op));
    }
}

Test(large_filters, a_box_is_pooled)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 50 * from_environment("TEST_ROUNDS", 1); i++) {
        sp_op op = draw_depthwise(&r, 1, false);
        op.dtype = i % 7 == 0 ? SP_FLOAT64 : SP_FLOAT32;
        sp_geometry g;
        cr_assert(sp_resolve(&op, &g, NULL));
        distribution values = (distribution)(i % DISTRIBUTIONS);
        double weight = values == WHOLE ? (double)draw_between(&r, -3, 3) : draw_signed(&r);
        void *input = draw_values(&r, op.dtype, g.input_count, values);
        void *filter = fill_values(op.dtype, g.filter_count, weight);
        verdict v = compare_with_reference(&(trial){op, input, filter, NULL, values == WHOLE});
        cr_assert(v.tested & 1U << SP_ALGORITHM_POOLING, "%s", describe(&op));
        free(input);
        free(filter);
    }
}

Test(large_filters, a_box_overflows_no_sooner_than_its_products)
{
    enum { KERNEL = 21, SIZE = 40 };
    float *input = fill_values(SP_FLOAT32, SIZE * SIZE, 3e38);
    float *filter = fill_values(SP_FLOAT32, KERNEL * KERNEL, 1.0 / (KERNEL * KERNEL));
    verdict v = compare_with_reference(&(trial){depthwise(2, 1, SIZE, KERNEL), input, filter});
    cr_assert_str_eq(v.kernel, "pooling");
    free(input);
    free(filter);
}

Test(large_filters, one_odd_weight_is_not_lost)
{
    enum { KERNEL = 9, SIZE = 40 };
    float *input = fill_values(SP_FLOAT32, SIZE * SIZE, 1);
    for (int odd = 0; odd < KERNEL * KERNEL; odd += 10) {
        float *filter = fill_values(SP_FLOAT32, KERNEL * KERNEL, 0.3);
        filter[odd] *= 1.0001F;
        verdict v = compare_with_reference(&(trial){depthwise(2, 1, SIZE, KERNEL), input, filter});
        cr_assert_not(v.tested & (1U << SP_ALGORITHM_SEPARABLE | 1U << SP_ALGORITHM_POOLING));
        free(filter);
    }
    free(input);
}

Test(large_filters, others_go_through_the_fft)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 40 * from_environment("TEST_ROUNDS", 1); i++) {
        sp_op op = draw_depthwise(&r, 1, true);
        cr_assert(compare_drawn(&r, op, false).tested & 1U << SP_ALGORITHM_FFT, "%s",
                  describe(&op));
    }
}

/* Cell `i` of a loud signal that crowds its energy into few frequencies or few cells. */
static float loud(rng *r, int kind, int64_t i)
{
    const double values[] = {1, i % 2 ? 1 : -1, sin((double)i * 0.7), draw_one_in(r, 2) ? 1 : -1,
                             1 + draw_signed(r) / 64};
    return (float)(values[kind] * 0.999);
}

/* The largest error of any output, in roundings of the largest input x the weights' magnitudes. */
static double worst_growth(const sp_op *op, const float *input, const float *filter)
{
    sp_geometry g;
    cr_assert(sp_resolve(op, &g, NULL));
    float *output = fill_values(SP_FLOAT32, g.output_count, 0);
    sp_plan *plan = sp_plan_create(op, filter, NULL, NULL, NULL);
    sp_run_stats stats = {0};
    cr_assert_str_eq(sp_plan_kernel(plan), "fft");
    cr_assert(sp_plan_run(plan, input, output, NULL, &(sp_run_options){.stats = &stats}, NULL));
    cr_assert_eq(stats.fell_back, 0);
    double scale = 0, worst = 0;
    for (int64_t i = 0; i < g.filter_count; i++)
        scale += fabsf(filter[i]);
    for (int64_t cell = 0; cell < g.output_count; cell += g.output_count / 97 | 1) {
        sp_trace exact = {0};
        cr_assert(sp_trace_cell(op, input, filter, NULL, cell, &exact, NULL));
        worst = fmax(worst, fabs(output[cell] - exact.value.f) / scale * 0x1p24);
    }
    sp_plan_destroy(plan);
    free(output);
    return worst;
}

Test(large_filters, the_fft_stays_within_the_growth_that_its_guard_assumes)
{
    enum { KINDS = 5, CELLS = 256 * 256, TAPS = 33 * 33, ASSUMED_GROWTH = 32 };
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    float *input = fill_values(SP_FLOAT32, CELLS, 0), filter[TAPS];
    double worst = 0;
    for (int pair = 0; pair < KINDS * (KINDS + 1); pair++) {
        for (int64_t i = 0; i < CELLS; i++)
            input[i] = loud(&r, pair % KINDS, i);
        /* The last kind of filter is nearly one tap, which has the least to average its errors. */
        for (int64_t i = 0; i < TAPS; i++)
            filter[i] = pair / KINDS < KINDS ? loud(&r, pair / KINDS, i) : i == TAPS / 3 ? 0.7F : 0;
        filter[1] += 0.001F;
        sp_op line = depthwise(1, 1, CELLS, TAPS), square = depthwise(2, 1, 256, 33);
        worst = fmax(worst, worst_growth(&line, input, filter));
        worst = fmax(worst, worst_growth(&square, input, filter));
    }
    cr_assert_lt(worst, ASSUMED_GROWTH / 2.0);
    free(input);
}
