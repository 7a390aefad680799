/* Tries to make the guarded Winograd kernel break the accuracy promise. */
#include "compare.h"
#include "core/engine/create.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static sp_op conv3x3(int64_t side, int64_t channels, int64_t out_channels)
{
    return (sp_op){.rank = 2,
                   .batch = 1,
                   .channels = channels,
                   .out_channels = out_channels,
                   .groups = 1,
                   .axes = {{side, 3, 1, 1}, {side, 3, 1, 1}},
                   .pad_mode = SP_PAD_SAME,
                   .fill = SP_FILL_CONSTANT};
}

static verdict try_distribution(rng *r, sp_op op, distribution values)
{
    sp_geometry g;
    cr_assert(sp_resolve(&op, &g, NULL));
    distribution weights = values == WHOLE ? WHOLE : ORDINARY;
    void *input = draw_values(r, op.dtype, g.input_count, values);
    void *filter = draw_values(r, op.dtype, g.filter_count, weights);
    void *bias = draw_values(r, op.dtype, g.out_channels, weights);
    verdict v = compare_with_reference(
        &(trial){op, input, filter, draw_one_in(r, 2) ? bias : NULL, values == WHOLE});
    free(input);
    free(filter);
    free(bias);
    return v;
}

Test(winograd, random_shapes_layouts_and_borders)
{
    rng r = {1};
    int runs = 0;
    for (int i = 0; i < 30; i++) {
        int64_t groups = draw_between(&r, 1, 2);
        sp_op op = conv3x3(1, groups * draw_between(&r, 16, 21), groups * draw_between(&r, 16, 35));
        op.groups = groups;
        op.batch = draw_between(&r, 1, 2);
        op.dtype = i % 6 == 0 ? SP_FLOAT16 : SP_FLOAT32;
        op.layout = (sp_layout)draw_between(&r, 0, 1);
        op.filter_layout = (sp_filter_layout)draw_between(&r, 0, 1);
        op.pad_mode = (sp_pad_mode)draw_between(&r, 0, SP_PAD_EXPLICIT);
        op.fill = (sp_fill)draw_between(&r, 0, SP_FILL_WRAP);
        for (int axis = 0; axis < 2; axis++) {
            op.axes[axis].input = draw_between(&r, 5, 27);
            op.axes[axis].dilation = draw_one_in(&r, 4) ? 2 : 1;
            op.axes[axis].before = op.pad_mode == SP_PAD_EXPLICIT ? draw_between(&r, 0, 4) : 0;
        }
        verdict v = try_distribution(&r, op, (distribution)(i % DISTRIBUTIONS));
        runs += (int)(v.tested >> SP_ALGORITHM_WINOGRAD & 1);
    }
    cr_assert_eq(runs, 24); /* all but those of whole numbers */
}

Test(winograd, any_taps_at_any_rank)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    for (long i = 0; i < 50 * from_environment("TEST_ROUNDS", 1);) {
        sp_op op = conv3x3(1, draw_between(&r, 16, 18), draw_between(&r, 16, 18));
        op.rank = (int)draw_between(&r, 1, 3);
        op.batch = draw_between(&r, 1, 2);
        op.layout = (sp_layout)draw_between(&r, 0, 1);
        op.filter_layout = (sp_filter_layout)draw_between(&r, 0, 1);
        op.pad_mode = (sp_pad_mode)draw_between(&r, 0, SP_PAD_CAUSAL);
        op.fill = (sp_fill)draw_between(&r, 0, SP_FILL_WRAP);
        for (sp_axis *axis = op.axes; axis < op.axes + op.rank; axis++)
            *axis = (sp_axis){draw_between(&r, 1, 64 >> op.rank),
                              draw_between(&r, 1, 13 - 3 * op.rank), 1, draw_one_in(&r, 4) ? 2 : 1};
        sp_geometry g;
        bool has_row =
            op.axes[op.rank - 1].kernel > 1 || (op.rank > 1 && op.axes[op.rank - 2].kernel > 1);
        if (!has_row || !sp_resolve(&op, &g, NULL) || g.output_count * g.filter_count > 16000000)
            continue;
        distribution values = (distribution)(i++ % DISTRIBUTIONS);
        verdict v = try_distribution(&r, op, values);
        cr_assert_eq(v.tested >> SP_ALGORITHM_WINOGRAD & 1, values != WHOLE, "%s", describe(&op));
    }
}

Test(winograd, a_large_filter_that_is_transformed_as_it_is_used)
{
    rng r = {4};
    for (int64_t side = 7; side <= 12; side += 5) {
        verdict v =
            try_distribution(&r, conv3x3(side, 170 + side, 167), side == 7 ? ORDINARY : SPARSE);
        cr_assert(strcmp(v.kernel, "winograd") == 0 && v.stats.fell_back < v.stats.guarded);
    }
    sp_op pieces = conv3x3(8, 101, 135);
    pieces.axes[0].kernel = 5;
    pieces.axes[1].kernel = 4;
    cr_assert_str_eq(try_distribution(&r, pieces, ORDINARY).kernel, "winograd");
    for (int axis = 0; axis < 2; axis++) {
        sp_op row = conv3x3(5, 290, 309);
        row.axes[axis] = (sp_axis){3, 1, 1, 1};
        cr_assert_str_eq(try_distribution(&r, row, axis ? OUTLIERS : ORDINARY).kernel, "winograd");
    }
}

/* Outliers send some blocks to the direct method, whose sums are long in the second op. */
Test(winograd, an_epilogue_gives_the_bits_of_a_pass_of_its_own)
{
    rng r = {6};
    for (int round = 0; round < 8; round++) {
        sp_op op = round % 4 ? conv3x3(draw_between(&r, 12, 19), 17, draw_between(&r, 16, 70))
                             : conv3x3(11, 180, 167);
        sp_geometry g;
        cr_assert(sp_resolve(&op, &g, NULL));
        float *input = draw_values(&r, SP_FLOAT32, g.input_count, ORDINARY);
        float *filter = draw_values(&r, SP_FLOAT32, g.filter_count, ORDINARY);
        float *other = draw_values(&r, SP_FLOAT32, g.output_count, ORDINARY);
        size_t bytes = (size_t)g.output_count * sizeof(float);
        float *expected = malloc(bytes), *got = malloc(bytes);
        input[0] = 1e6F;
        const sp_epilogue e = {round % 3 ? other : NULL, round % 2, round != 1, {-0.5}, {2}};
        sp_run_stats stats = {0};
        const sp_plan_choices choices = {.excluded = ~(1U << SP_ALGORITHM_WINOGRAD)};
        sp_plan *plan =
            sp_plan_create_with(&op, filter, NULL, &(sp_plan_options){0}, &choices, NULL);
        cr_assert(
            sp_plan_run(plan, input, expected, NULL, &(sp_run_options){.stats = &stats}, NULL));
        cr_assert(stats.fell_back > 0 && stats.fell_back < stats.guarded);
        sp_finish(SP_FLOAT32, expected, expected, g.output_count, &e);
        cr_assert(sp_plan_run(plan, input, got, NULL, &(sp_run_options){.epilogue = &e}, NULL));
        cr_assert_arr_eq(got, expected, bytes, "round %d", round);
        sp_plan_destroy(plan);
        void *const blocks[] = {input, filter, other, expected, got};
        for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
            free(blocks[i]);
    }
}

Test(winograd, the_guard_passes_ordinary_data_and_no_other)
{
    rng r = {2};
    sp_op op = conv3x3(24, 16, 16);
    verdict v = try_distribution(&r, op, ORDINARY);
    cr_assert(v.stats.guarded == 36 && v.stats.fell_back == 0);
    v = try_distribution(&r, op, EXTREME);
    cr_assert(v.stats.guarded == 36 && v.stats.fell_back == 36);
    cr_assert_gt(try_distribution(&r, op, OUTLIERS).stats.fell_back, 0);
    cr_assert_gt(try_distribution(&r, op, SPARSE).stats.fell_back, 0);
    cr_assert_str_eq(try_distribution(&r, op, WHOLE).kernel, "dense");
}

static int64_t taps_of(const sp_op *op)
{
    return op->axes[0].kernel * op->axes[1].kernel;
}

/* Filters whose errors cannot cancel: one tap, one sign, or one pattern in every channel. */
static float *hostile_filter(rng *r, const sp_op *op)
{
    enum { MOST_TAPS = 25 };
    int64_t taps = taps_of(op), channels = op->channels, outputs = op->out_channels;
    float *filter = calloc((size_t)(taps * channels * outputs), sizeof *filter);
    for (int64_t out = 0; out < outputs; out++) {
        int64_t tap = taps == 9 ? out % 9 : draw_between(r, 0, taps - 1), style = out / 9;
        float pattern[MOST_TAPS];
        for (int k = 0; k < taps; k++)
            pattern[k] = style == 3 || k == tap ? (float)draw_signed(r) : 0;
        for (int64_t i = 0; i < taps * (style == 0 ? 1 : channels); i++)
            filter[(i % taps * channels + i / taps) * outputs + out] =
                pattern[i % taps] * (style == 1 ? 1 + (float)draw_signed(r) / 8 : 1);
    }
    return filter;
}

/* Loud and quiet cells, `ratio` apart, in which some windows of every block are wholly quiet. */
static float *hostile_input(rng *r, const sp_op *op, float ratio)
{
    int64_t side = op->axes[0].input, channels = op->channels;
    float *input = calloc((size_t)(side * side * channels), sizeof *input);
    int64_t quiet_y = draw_between(r, 0, 3), quiet_x = draw_between(r, 0, 3);
    bool alike = draw_one_in(r, 2);
    for (int64_t cell = 0; cell < side * side; cell++) {
        bool quiet = (cell / side + 8 - quiet_y) % 8 < op->axes[0].kernel &&
                     (cell % side + 8 - quiet_x) % 8 < op->axes[1].kernel;
        double level =
            (draw_one_in(r, 2) ? -1 : 1) * (quiet ? 1.0 : ratio) * (1 + draw_signed(r) / 50);
        for (int64_t c = 0; c < channels; c++)
            input[cell * channels + c] = (float)(level * (alike ? 1 : 1 + draw_signed(r) / 50));
    }
    return input;
}

/* Against the promise itself, since the sum of the terms' magnitudes may be far below its scale. */
static double worst_share(const sp_op *op, const float *input, const float *filter,
                          sp_run_stats *stats)
{
    int64_t side = op->axes[0].input, channels = op->channels, outputs = op->out_channels;
    int64_t width = op->axes[1].kernel, kept = side - width + 1;
    int64_t count = (side - op->axes[0].kernel + 1) * kept * outputs;
    float *output = calloc((size_t)count, sizeof *output);
    sp_plan *plan = sp_plan_create(op, filter, NULL, NULL, NULL);
    cr_assert(sp_plan_run(plan, input, output, NULL, &(sp_run_options){.stats = stats}, NULL));
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t y = i / outputs / kept, x = i / outputs % kept;
        double sum = 0, largest = 0, weights = 0;
        for (int64_t k = 0; k < taps_of(op); k++) {
            for (int64_t c = 0; c < channels; c++) {
                double value = input[((y + k / width) * side + x + k % width) * channels + c];
                double weight = filter[(k * channels + c) * outputs + i % outputs];
                sum += value * weight;
                largest = fabs(value) > largest ? fabs(value) : largest;
                weights += fabs(weight);
            }
        }
        worst = fmax(worst, fabs(output[i] - sum) /
                                ((1e-5 + fmin((double)(taps_of(op) * channels), 1024) * 0x1p-24) *
                                 largest * weights));
    }
    sp_plan_destroy(plan);
    free(output);
    return worst;
}

Test(winograd, hostile_data_up_to_the_guards_limit_keeps_the_promise)
{
    rng r = {3};
    /* The channels, and the taps down and across. */
    const int64_t shapes[][3] = {{16, 3, 3}, {64, 3, 3}, {256, 3, 3}, {1024, 3, 3},
                                 {16, 5, 5}, {64, 5, 5}, {64, 1, 3},  {64, 7, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        int64_t channels = shapes[i][0];
        sp_op op = conv3x3(18, channels, 36);
        op.axes[0].kernel = shapes[i][1];
        op.axes[1].kernel = shapes[i][2];
        op.pad_mode = SP_PAD_VALID;
        sp_run_stats stats = {0};
        double worst = 0;
        int step = channels * taps_of(&op) > 256 * 9 || taps_of(&op) != 9 ? 2 : 1;
        for (int round = 0; round < 40; round += step) {
            float *input = hostile_input(&r, &op, powf(1.12F, (float)round));
            float *filter = hostile_filter(&r, &op);
            worst = fmax(worst, worst_share(&op, input, filter, &stats));
            free(input);
            free(filter);
        }
        cr_assert(stats.fell_back > 0 && stats.fell_back < stats.guarded);
        cr_expect_leq(worst, 0.75, "%d channels used %.2f of the promise", (int)channels, worst);
    }
}

/* Only the first `loud` channels keep their loud cells. With `matched` only they have weights,
 * which is where the guard's second bound is tight. */
static double try_few_loud_channels(rng *r, const sp_op *op, int64_t loud, bool matched,
                                    float ratio, sp_run_stats *stats)
{
    int64_t side = op->axes[0].input, channels = op->channels, outputs = op->out_channels;
    float *input = hostile_input(r, op, ratio);
    float *filter = hostile_filter(r, op);
    for (int64_t i = 0; i < side * side * channels; i++)
        if (i % channels >= loud)
            input[i] = copysignf(1, input[i]);
    for (int64_t i = 0; i < 9 * channels * outputs; i++) {
        if (i % outputs < 9) /* these read one channel, which would turn the second test off */
            filter[i] = filter[i + 9];
    }
    for (int64_t i = 0; matched && i < 9 * channels * outputs; i++)
        if (i / outputs % channels >= loud)
            filter[i] = 0;
    double worst = worst_share(op, input, filter, stats);
    free(input);
    free(filter);
    return worst;
}

Test(winograd, a_few_loud_channels_pass_the_guard_and_keep_the_promise)
{
    rng r = {5};
    for (int64_t channels = 32; channels <= 512; channels *= 4) {
        sp_op op = conv3x3(18, channels, 36);
        op.pad_mode = SP_PAD_VALID;
        double worst = 0;
        for (int round = 0; round < 36; round++) {
            int64_t loud = channels >> (1 + round % 3 * 2);
            float ratio = powf(1.12F, (float)round + 4);
            worst = fmax(
                worst, try_few_loud_channels(&r, &op, loud, round % 2, ratio, &(sp_run_stats){0}));
        }
        cr_expect_leq(worst, 0.75, "%d channels used %.2f of the promise", (int)channels, worst);

        /* The first test allows none of these channel counts a ratio of 9. */
        sp_run_stats even = {0}, matched = {0};
        try_few_loud_channels(&r, &op, channels / 32, false, 9, &even);
        try_few_loud_channels(&r, &op, channels / 32, true, 9, &matched);
        cr_assert(even.guarded > 0 && even.fell_back == 0 && matched.fell_back > 0);
    }
}
