/* Numbers must read back exactly, and the batched float32 code must agree with the general code. */
#include "api/base/singles.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

static const char *written(sp_dtype dtype, sp_scalar value)
{
    static char buffer[NUMBER_TEXT_BYTES + 1];
    *number_write(buffer, dtype, value) = '\0';
    return buffer;
}

static number_status parsed(const char *string, sp_dtype dtype, sp_scalar *value)
{
    const char *end = string + strlen(string);
    number_status status = number_read(&string, end, dtype, value);
    return string == end ? status : NUMBER_NONE;
}

Test(numbers, every_type_reads_back_bit_for_bit)
{
    rng r = {1};
    void *element = malloc(sizeof(uint64_t));
    for (int dtype = 0; dtype < SP_DTYPE_COUNT; dtype++) {
        for (uint64_t i = 0; i < 65536; i++) {
            uint64_t bits = sp_dtype_size(dtype) == 2 ? i : draw_bits(&r);
            memcpy(element, &bits, sizeof bits);
            sp_scalar value = sp_load(dtype, element, 0), back = {0};
            const char *shown = written(dtype, value);
            bool both_nan = parsed(shown, dtype, &back) == NUMBER_OK &&
                            sp_dtype_kind(dtype) == 'f' && isnan(value.f) && isnan(back.f);
            if (back.u != value.u && !both_nan)
                cr_assert_fail("%s %s", sp_dtype_name(dtype), shown);
        }
    }
    free(element);
}

Test(numbers, the_quick_way_to_write_a_float32_gives_the_same_text)
{
    rng r = {2};
    for (int i = 0; i < 400000; i++) {
        double scaled = draw_signed(&r) * pow(10, (double)draw_between(&r, -4, 6));
        float value = (float)(i % 4 == 0   ? round(scaled * 100) / 100
                              : i % 4 == 1 ? exp2(round(scaled / 1000))
                                           : scaled);
        char quick[NUMBER_TEXT_BYTES + 1];
        singles_write(quick, &value, 1)[-1] = '\0';
        if (strcmp(quick, written(SP_FLOAT32, (sp_scalar){.f = value})) != 0)
            cr_assert_fail("%s for %.9g", quick, value);
    }
}

/* Whether the quick way takes the text. If so, it must read what the usual way does. */
static bool reads_quickly(const char *given)
{
    char padded[160];
    const char *at = padded;
    float quick = 0;
    sp_scalar usual = {0};
    snprintf(padded, sizeof padded, "%.60s,%80s", given, "");
    if (singles_read(&at, strchr(padded, '\0'), &quick, 1) == 0)
        return false;
    if (parsed(given, SP_FLOAT32, &usual) != NUMBER_OK || usual.u != (sp_scalar){.f = quick}.u)
        cr_assert_fail("%.9g for %s", quick, given);
    return true;
}

Test(numbers, a_run_is_read_up_to_its_end_and_no_further)
{
    enum { MOST = 300 };
    rng r = {5};
    for (int count = 1; count <= MOST; count++) {
        char list[MOST * 24], *to = list;
        float wanted[MOST], found[MOST + 1];
        for (int i = 0; i < count; i++) {
            const char *number = to;
            to += sprintf(to, "%*.*f,", (int)draw_between(&r, 0, count % 20),
                          (int)draw_between(&r, 0, count % 12), draw_signed(&r) * 9);
            wanted[i] = strtof(number, NULL);
        }
        /* A block of the exact size lets a sanitizer see a read past the end. */
        size_t size = (size_t)(to - list);
        char *exact = memcpy(malloc(size), list, size);
        const char *at = exact;
        cr_assert_eq(singles_read(&at, exact + size, found, count + 1), count);
        cr_assert_eq(at, exact + size);
        cr_assert_arr_eq(found, wanted, (size_t)count * sizeof *found);
        free(exact);
    }
}

Test(numbers, the_quick_way_to_read_a_float32_gives_the_same_value)
{
    rng r = {3};
    int taken = 0;
    for (int i = 0; i < 300000; i++) {
        float near = (float)(draw_signed(&r) * pow(10, (double)draw_between(&r, -6, 8)));
        double halfway = ((double)near + nextafterf(near, 0)) / 2;
        char given[64];
        int length = snprintf(given, sizeof given, "%.*f", (int)draw_between(&r, 0, 26),
                              i % 3 == 0 ? near : halfway);
        if (i % 3 == 2)
            given[draw_between(&r, 0, length - 1)] = "0159/:.-e+\xb5"[draw_between(&r, 0, 10)];
        taken += reads_quickly(given);
    }
    cr_assert_gt(taken, 100000);
    cr_assert(reads_quickly("-0.0") && reads_quickly("0") && reads_quickly("9999999.9"));
}

Test(numbers, floats_are_written_short)
{
    const struct {
        sp_dtype dtype;
        double value;
        const char *shown;
    } cases[] = {
        {SP_FLOAT32, 0.1, "0.1"},
        {SP_FLOAT16, 0.1, "0.1"},
        {SP_FLOAT16, 65504, "65504"},
        {SP_FLOAT16, 6e-8, "6e-08"},
        {SP_FLOAT32, -12.5, "-12.5"},
        {SP_FLOAT32, 123456792, "123456792"},
        {SP_FLOAT32, 0.00125, "0.00125"},
        {SP_FLOAT64, 1e100, "1e+100"},
        {SP_FLOAT64, 0.1 + 0.2, "0.30000000000000004"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(
            written(cases[i].dtype, sp_narrow(cases[i].dtype, (sp_scalar){.f = cases[i].value})),
            cases[i].shown);
}

Test(numbers, a_type_takes_only_what_it_can_hold)
{
    const struct {
        const char *given;
        sp_dtype dtype;
        number_status status;
    } cases[] = {
        {"255", SP_UINT8, NUMBER_OK},
        {"256", SP_UINT8, NUMBER_UNFIT},
        {"-0", SP_UINT8, NUMBER_OK},
        {"-1", SP_UINT64, NUMBER_UNFIT},
        {"2.50e1", SP_INT8, NUMBER_OK},
        {"2.05", SP_INT8, NUMBER_UNFIT},
        {"-129", SP_INT8, NUMBER_UNFIT},
        {"NaN", SP_INT32, NUMBER_UNFIT},
        {"9007199254740993.0", SP_INT64, NUMBER_OK},
        {"9.007199254740993e15", SP_INT64, NUMBER_UNFIT},
        {"18446744073709551616", SP_UINT64, NUMBER_UNFIT},
        {"65520", SP_FLOAT16, NUMBER_UNFIT},
        {"1e-99", SP_FLOAT32, NUMBER_OK},
        {"1e999", SP_FLOAT64, NUMBER_UNFIT},
        {"16777217", SP_FLOAT32, NUMBER_ROUNDED},
        {"16777218", SP_FLOAT32, NUMBER_OK},
        {"16777217.0", SP_FLOAT32, NUMBER_OK},
        {"007", SP_FLOAT32, NUMBER_NONE},
        {"\"1\"", SP_FLOAT32, NUMBER_NONE},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(parsed(cases[i].given, cases[i].dtype, &(sp_scalar){0}), cases[i].status, "%s",
                     cases[i].given);
}

Test(numbers, halves_round_to_nearest_and_ties_to_even)
{
    for (uint16_t low = 0; low < 0x7bff; low++) {
        uint16_t pair[] = {low, low + 1}, got[3];
        double middle = (sp_load(SP_FLOAT16, pair, 0).f + sp_load(SP_FLOAT16, pair, 1).f) / 2;
        sp_store(SP_FLOAT16, got, 0, (sp_scalar){.f = nextafter(middle, 0)});
        sp_store(SP_FLOAT16, got, 1, (sp_scalar){.f = middle});
        sp_store(SP_FLOAT16, got, 2, (sp_scalar){.f = nextafter(middle, INFINITY)});
        if (got[0] != pair[0] || got[1] != pair[low & 1] || got[2] != pair[1])
            cr_assert_fail("between %04x and the next", low);
    }
}
