/* bfloat16 and TF32: rounding, on every instruction set, and the precisions that ask for it. */
#include "core/kernels/formats.h"
#include "core/kernels/isa.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>

/* To nearest even at `bits` significant bits, in the range of float32. */
static double round_plainly(double value, int bits)
{
    if (value == 0 || !isfinite(value))
        return value;
    int last_place = (int)fmax(ilogb(value), -126) - (bits - 1);
    return (float)ldexp(nearbyint(ldexp(value, -last_place)), last_place);
}

static bool same_value(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

/* Any float32, a tie of either format, or in float64 a hair to one side of those. */
static double draw_near_tie(rng *r, sp_dtype dtype)
{
    static const uint32_t kept[] = {0xffffffff, 0xffff8000, 0xfffff000};
    uint32_t bits = (uint32_t)draw_bits(r) & kept[draw_between(r, 0, 2)];
    double value = sp_load(SP_FLOAT32, &(union {
                               uint32_t bits;
                               float value;
                           }){bits},
                           0)
                       .f;
    if (dtype == SP_FLOAT32 || draw_one_in(r, 3))
        return value;
    return nextafter(value, draw_one_in(r, 2) ? INFINITY : -INFINITY);
}

static void check_rounding(rng *r, sp_dtype dtype, sp_isa isa, sp_precision format, int bits)
{
    enum { COUNT = 30001 };
    void *values = fill_values(dtype, COUNT, 0), *rounded = fill_values(dtype, COUNT, 0);
    for (int64_t i = 0; i < COUNT; i++)
        sp_store(dtype, values, i, (sp_scalar){.f = draw_near_tie(r, dtype)});
    sp_round(sp_kernels_for(dtype, isa), (int64_t)sp_dtype_size(dtype), format, rounded, values,
             COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        sp_scalar value = sp_load(dtype, values, i);
        double expected = round_plainly(value.f, bits), got = sp_load(dtype, rounded, i).f;
        if (!same_value(expected, got))
            cr_assert_fail("%a became %a on %s, not %a", value.f, got, sp_isa_name(isa), expected);
        if (format == SP_PRECISION_BFLOAT16 &&
            !same_value(expected, sp_narrow(SP_BFLOAT16, value).f))
            cr_assert_fail("sp_narrow() is wrong for %a", value.f);
    }
    free(values);
    free(rounded);
}

Test(formats, values_are_rounded_once_to_nearest_even)
{
    rng r = {1};
    for (sp_isa isa = SP_ISA_BASELINE; isa <= sp_default_isa(); isa++) {
        for (sp_dtype dtype = SP_FLOAT32; dtype <= SP_FLOAT64; dtype++) {
            check_rounding(&r, dtype, isa, SP_PRECISION_BFLOAT16, 8);
            check_rounding(&r, dtype, isa, SP_PRECISION_TF32, 11);
        }
    }
}

static float convolve_pair(sp_precision precision, float a, float b, float bias)
{
    sp_op op = {.rank = 1,
                .batch = 1,
                .channels = 1,
                .out_channels = 1,
                .groups = 1,
                .axes = {{2, 2, 1, 1}},
                .precision = precision};
    const float input[] = {a, b}, filter[] = {1, 1};
    float output;
    sp_trace trace = {0};
    sp_plan *plan = sp_plan_create(&op, filter, &bias, NULL, NULL);
    cr_assert(plan && sp_plan_run(plan, input, &output, NULL, NULL, NULL));
    cr_assert(sp_trace_cell(&op, input, filter, &bias, 0, &trace, NULL) && trace.value.f == output);
    sp_plan_destroy(plan);
    return output;
}

Test(formats, tf32_rounds_the_factors_and_bfloat16_the_result_too)
{
    cr_assert_eq(convolve_pair(SP_PRECISION_NATIVE, 2049, 1, 4097), 6147);
    cr_assert_eq(convolve_pair(SP_PRECISION_TF32, 2049, 1, 4097), 6146);
    cr_assert_eq(convolve_pair(SP_PRECISION_BFLOAT16, 257, 1, 0), 256);
    cr_assert_eq(convolve_pair(SP_PRECISION_BFLOAT16, 256, 1, 1), 258); /* not rounded twice */
}
