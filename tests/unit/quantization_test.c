/* What quantized ops mean, on values that are worked out by hand, and what they refuse. */
#include "samepad.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static const float one = 1;

/* One cell and one tap, whose scales make a multiplier of 1/4. */
static sp_op quarter(sp_rounding rule)
{
    return (sp_op){.kind = SP_CONV,
                   .dtype = SP_INT8,
                   .rank = 1,
                   .batch = 1,
                   .channels = 1,
                   .out_channels = 1,
                   .groups = 1,
                   .axes = {{1, 1, 1, 1}},
                   .quantization = {rule, .input_scale = 1, .output_scale = 4, {&one, 1}}};
}

Test(quantization, the_rules_part_at_ties)
{
    const int64_t sums[] = {-6, -3, -2, 1, 2, 5};
    const struct {
        sp_rounding rule;
        int64_t outputs[6];
    } rules[] = {
        {SP_ROUND_DOUBLE, {-2, -1, -1, 1, 1, 2}}, {SP_ROUND_DOUBLE_UP, {-1, 0, 0, 1, 1, 2}},
        {SP_ROUND_SINGLE, {-1, -1, 0, 0, 1, 1}},  {SP_ROUND_SINGLE16, {-1, -1, 0, 0, 1, 1}},
        {SP_ROUND_FLOAT, {-2, -1, 0, 0, 0, 1}},   {SP_ROUND_FBGEMM, {-2, -1, 0, 0, 0, 1}},
        {SP_ROUND_QNNPACK, {-2, -1, 0, 0, 0, 1}}, {SP_ROUND_ONEDNN, {-2, -1, 0, 0, 0, 1}},
    };
    for (size_t r = 0; r < sizeof rules / sizeof *rules; r++) {
        sp_op op = quarter(rules[r].rule);
        for (int i = 0; i < 6; i++)
            cr_assert_eq(sp_requantize(&op, 0, sums[i], (sp_scalar){0}).output, rules[r].outputs[i],
                         "%s of %d", sp_rounding_info_of(rules[r].rule).name, (int)sums[i]);
    }
}

Test(quantization, multipliers_split_at_the_ends_of_their_range)
{
    const struct {
        double real;
        sp_multiplier split;
    } cases[] = {
        {0.25, {1 << 30, -1}},
        {0.75, {3 << 29, 0}},
        {1 - 0x1p-33, {1 << 30, 1}},
        {0.5 + 0x1p-32, {(1 << 30) + 1, 0}},
        {0x1p-32, {1 << 30, -31}},
        {0x1p-33, {0, 0}},
        {0, {0, 0}},
        {NAN, {0, 0}},
        {0x1p40, {INT32_MAX, 30}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sp_multiplier got = sp_split_multiplier(cases[i].real);
        cr_assert_eq(got.multiplier, cases[i].split.multiplier, "%a", cases[i].real);
        cr_assert_eq(got.shift, cases[i].split.shift, "%a", cases[i].real);
    }
}

Test(quantization, only_the_double_rules_wrap_their_left_shift)
{
    const sp_multiplier two = {1 << 30, 2};
    cr_assert_eq(sp_apply_multiplier(SP_ROUND_DOUBLE, 1 << 29, two), -(1 << 30));
    cr_assert_eq(sp_apply_multiplier(SP_ROUND_SINGLE, 1 << 29, two), 1 << 30);
    cr_assert_eq(sp_apply_multiplier(SP_ROUND_SINGLE16, INT64_MAX, two), (int64_t)1 << 62);
    cr_assert_eq(sp_apply_multiplier(SP_ROUND_FLOAT, 8, two), 0);
}

Test(quantization, a_trace_shows_each_stage)
{
    sp_op op = quarter(SP_ROUND_DOUBLE);
    op.axes[0] = (sp_axis){2, 3, 1, 1};
    op.pad_mode = SP_PAD_SAME;
    op.quantization.input_zero_point = 10;
    op.quantization.output_zero_point = 120;
    const int8_t input[] = {13, 5}, filter[] = {100, 7, -2};
    const int32_t bias = 6;
    sp_trace trace = {0};
    cr_assert(sp_trace_cell(&op, input, filter, &bias, 0, &trace, NULL));
    const sp_stages s = trace.stages;
    const int64_t got[] = {s.sum, s.bias, s.accumulator, s.high, s.rounded, s.unclamped, s.output};
    cr_assert_arr_eq(got, ((int64_t[]){31, 6, 37, 19, 10, 130, 127}), sizeof got);
    cr_assert_eq(s.unrounded, 9.5);
    cr_assert_eq(trace.value.i, 127);

    /* A constant fill is a raw value, so 0 adds (0 - 10) x 100. */
    op.fill = SP_FILL_CONSTANT;
    cr_assert(sp_trace_cell(&op, input, filter, &bias, 0, &trace, NULL));
    cr_assert_eq(trace.stages.sum, 31 - 1000);
}

Test(quantization, sums_wrap_unless_the_input_is_int16)
{
    sp_op op = quarter(SP_ROUND_NONE);
    const sp_scalar bias = {.i = INT32_MAX};
    cr_assert_eq(sp_requantize(&op, 0, 1, bias).output, INT32_MIN);
    op.dtype = SP_INT16;
    cr_assert_eq(sp_requantize(&op, 0, 1, bias).output, (int64_t)INT32_MAX + 1);
    op.quantization.rounding = SP_ROUND_SINGLE;
    op.bias = (sp_operand){.has_dtype = true, .dtype = SP_INT32};
    cr_assert_eq(sp_requantize(&op, 0, 1, bias).accumulator, INT32_MIN);
}

Test(quantization, averages_part_at_ties)
{
    /* The mean is -1.5, which is 0.5 below the odd zero point. */
    const int8_t input[] = {-1, -2};
    const struct {
        sp_rounding rule;
        int64_t output;
    } rules[] = {{SP_ROUND_NONE, -1},         {SP_ROUND_AWAY, -2},
                 {SP_ROUND_FLOAT, -1},        {SP_ROUND_FLOAT_GLOBAL, -1},
                 {SP_ROUND_FLOAT_OFFSET, -2}, {SP_ROUND_DEQUANTIZED, -2}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        sp_op op = {.kind = SP_AVG_POOL,
                    .dtype = SP_INT8,
                    .rank = 1,
                    .batch = 1,
                    .channels = 1,
                    .axes = {{2, 2, 1, 1}},
                    .quantization = {rules[i].rule, .input_zero_point = -1}};
        op.quantization.output_zero_point = rules[i].rule == SP_ROUND_NONE ? 0 : -1;
        sp_trace trace = {0};
        cr_assert(sp_trace_cell(&op, input, NULL, NULL, 0, &trace, NULL));
        cr_assert_eq(trace.value.i, rules[i].output, "%s", sp_rounding_info_of(rules[i].rule).name);
    }
}

Test(quantization, activation_bounds_follow_the_rule)
{
    sp_op op = quarter(SP_ROUND_DOUBLE);
    op.quantization.output_zero_point = 1;
    cr_assert_eq(sp_activation_bounds(&op, 0, 6).low, 1);
    cr_assert_eq(sp_activation_bounds(&op, 0, 6).high, 3); /* 1 + away(1.5) */
    cr_assert_eq(sp_activation_bounds(&op, -INFINITY, INFINITY).low, -128);
    cr_assert_eq(sp_activation_bounds(&op, -INFINITY, INFINITY).high, 127);
    op.quantization.rounding = SP_ROUND_FLOAT;
    cr_assert_eq(sp_activation_bounds(&op, 0, 6).high, 2); /* even(2.5) */
}

Test(quantization, a_plan_copies_its_parameters)
{
    for (int exact = 0; exact < 2; exact++) {
        int32_t numbers[] = {1 << 30, -1, 3, 4}; /* multiplier, shift, zero point and bias */
        sp_op op = quarter(SP_ROUND_SINGLE);
        op.precision = exact ? SP_PRECISION_EXACT : SP_PRECISION_NATIVE;
        op.quantization.multipliers = (sp_channel_integers){&numbers[0], 1};
        op.quantization.shifts = (sp_channel_integers){&numbers[1], 1};
        op.quantization.filter_zero_points = (sp_channel_integers){&numbers[2], 1};
        sp_plan *plan = sp_plan_create(&op, &(int8_t){7}, &numbers[3], NULL, NULL);
        memset(numbers, 0, sizeof numbers);
        int8_t output;
        cr_assert(sp_plan_run(plan, &(int8_t){10}, &output, NULL, NULL, NULL));
        cr_assert_eq(output, 11);
        sp_plan_destroy(plan);
    }
}

static void check_refusal(const sp_op *op, const char *field, const char *words)
{
    sp_error error;
    cr_assert_not(sp_resolve(op, &(sp_geometry){0}, &error), "%s", words);
    cr_assert_str_eq(error.field, field, "%s", error.message);
    cr_assert(strstr(error.message, words), "%s", error.message);
}

Test(quantization, bad_parameters_are_refused)
{
    const float two[] = {1, 1}, tiny = 1e-30F;
    const int32_t large = 200, zero = 0;
    const sp_channel_floats scale = {&one, 1};
    const sp_channel_integers zeros = {&zero, 1};
    const struct {
        sp_quantization q;
        const char *field, *words;
    } cases[] = {
        {{SP_ROUNDING_COUNT}, "rounding", "must be in"},
        {{SP_ROUND_AWAY, 1, 1, scale}, "rounding", "no rounding rule of convolution"},
        {{SP_ROUND_FLOAT}, "rounding", "needs scales"},
        {{SP_ROUND_FLOAT, 1, 1}, "filter_scale", "need each other"},
        {{SP_ROUND_FLOAT, NAN, 1, scale}, "input_scale", "positive"},
        {{SP_ROUND_FLOAT, 1, -1, scale}, "output_scale", "positive"},
        {{SP_ROUND_FLOAT, 1, 1, {two, 2}}, "filter_scale", "one for each"},
        {{SP_ROUND_FLOAT, 1, 1, {NULL, 1}}, "filter_scale", "both values and a count"},
        {{SP_ROUND_FLOAT, tiny, 1, {&tiny, 1}}, "filter_scale", "cannot hold"},
        {{SP_ROUND_FLOAT, 1, tiny, scale}, "output_scale", "below 2^30"},
        {{SP_ROUND_FLOAT, .multipliers = zeros, .shifts = zeros}, "rounding", "takes no"},
        {{SP_ROUND_DOUBLE, .multipliers = zeros}, "output_shift", "need each other"},
        {{SP_ROUND_DOUBLE, .multipliers = zeros, .shifts = {&large, 1}}, "output_shift", "-31..30"},
        {{SP_ROUND_NONE, .input_zero_point = 128}, "input_zero_point", "-128..127"},
        {{SP_ROUND_NONE, .output_zero_point = 1}, "output_zero_point", "0 for int32"},
        {{SP_ROUND_NONE, .filter_zero_points = {&large, 1}}, "filter_zero_point", "-128..127"},
        {{SP_ROUND_NONE, .low = 1}, "activation_min", "need clamps"},
        {{SP_ROUND_FLOAT, 1, 1, scale, .clamps = true, 5, 4}, "activation_max", "5..127"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sp_op op = quarter(SP_ROUND_NONE);
        op.quantization = cases[i].q;
        check_refusal(&op, cases[i].field, cases[i].words);
    }
}

Test(quantization, bad_ops_are_refused)
{
    const sp_op good = quarter(SP_ROUND_DOUBLE);
    sp_op op = good;
    op.dtype = SP_FLOAT32;
    check_refusal(&op, "dtype", "int8, uint8 or int16");
    op.quantization.rounding = SP_UNQUANTIZED;
    check_refusal(&op, "rounding", "need a rounding rule");
    op = good;
    op.bias = (sp_operand){.has_dtype = true, .dtype = SP_INT64};
    check_refusal(&op, "bias", "int32 or float32");
    op = good;
    op.fill = SP_FILL_CONSTANT;
    op.fill_value.i = 128;
    check_refusal(&op, "fill", "int8 value");
    op = good;
    op.kind = SP_DILATION;
    check_refusal(&op, "rounding", "cannot be quantized");
    op.kind = SP_AVG_POOL;
    op.quantization = (sp_quantization){SP_ROUND_AWAY, 1, 2};
    check_refusal(&op, "output_scale", "cannot rescale");
}

Test(quantization, a_pool_takes_no_bias)
{
    sp_op op = quarter(SP_ROUND_NONE);
    op.kind = SP_MAX_POOL;
    op.quantization = (sp_quantization){0};
    const int8_t value = 1;
    sp_error error;
    cr_assert_null(sp_plan_create(&op, NULL, &value, NULL, &error));
    cr_assert_str_eq(error.field, "bias");
    cr_assert_not(sp_trace_cell(&op, &value, NULL, &value, 0, &(sp_trace){0}, NULL));
}
