/* Epilogues, resized plans and byte storage, each against the plain way to the same result. */
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

typedef struct operands {
    sp_geometry geometry;
    void *input, *filter, *bias, *expected, *got;
} operands;

/* Whole numbers, so that every kernel and every order of summing gives the same bits. */
static operands draw_operands(rng *r, const sp_op *op)
{
    operands o;
    cr_assert(sp_resolve(op, &o.geometry, NULL));
    o.input = draw_values(r, op->dtype, o.geometry.input_count, WHOLE);
    o.filter = draw_values(r, op->dtype, o.geometry.filter_count, WHOLE);
    o.bias = draw_values(r, op->dtype, o.geometry.out_channels, WHOLE);
    o.expected = draw_values(r, op->dtype, o.geometry.output_count, WHOLE);
    o.got = draw_values(r, op->dtype, o.geometry.output_count, WHOLE);
    return o;
}

static void discard(operands o)
{
    free(o.input);
    free(o.filter);
    free(o.bias);
    free(o.expected);
    free(o.got);
}

static void run(const sp_op *op, const operands *o, const void *input, void *output,
                const sp_epilogue *epilogue)
{
    sp_plan *plan = sp_plan_create(op, o->filter, o->bias, NULL, NULL);
    cr_assert(plan && sp_plan_run(plan, input, output, NULL,
                                  &(sp_run_options){.epilogue = epilogue}, NULL));
    sp_plan_destroy(plan);
}

static void check_same(const sp_op *op, const operands *o)
{
    for (int64_t i = 0; i < o->geometry.output_count; i++) {
        sp_scalar a = sp_load(op->dtype, o->expected, i), b = sp_load(op->dtype, o->got, i);
        if (sp_dtype_kind(op->dtype) == 'f' ? a.f != b.f : a.u != b.u)
            cr_assert_fail("element %ld: %s", (long)i, describe(op));
    }
}

static sp_scalar finish_plainly(sp_dtype dtype, sp_scalar value, sp_scalar other,
                                const sp_epilogue *e)
{
    if (sp_dtype_kind(dtype) == 'f') {
        double sum = value.f + (!e->other ? 0 : e->subtracts ? -other.f : other.f);
        return (sp_scalar){.f = e->clips ? fmin(fmax(sum, e->low.f), e->high.f) : sum};
    }
    value.u += !e->other ? 0 : e->subtracts ? -other.u : other.u;
    value = sp_narrow(dtype, value);
    bool negative = sp_dtype_kind(dtype) == 'i' && value.i < 0;
    return !e->clips                        ? value
           : negative || value.u < e->low.u ? e->low
           : value.u > e->high.u            ? e->high
                                            : value;
}

Test(options, an_epilogue_reaches_every_output_once)
{
    rng r = {1};
    for (int round = 0; round < 600; round++) {
        sp_op op = draw_op(&r, (sp_kind)(round % 6), round % 7 ? 1e5 : 3e6);
        op.index_order = SP_INDEX_NONE;
        operands o = draw_operands(&r, &op);
        void *other = draw_values(&r, op.dtype, o.geometry.output_count, WHOLE);
        bool is_float = sp_dtype_kind(op.dtype) == 'f';
        sp_epilogue e = {draw_one_in(&r, 4) ? NULL : other, draw_one_in(&r, 2), draw_one_in(&r, 2),
                         is_float ? (sp_scalar){.f = 1} : (sp_scalar){.i = 1},
                         is_float ? (sp_scalar){.f = 6} : (sp_scalar){.i = 6}};
        run(&op, &o, o.input, o.expected, NULL);
        for (int64_t i = 0; i < o.geometry.output_count; i++)
            sp_store(op.dtype, o.expected, i,
                     finish_plainly(op.dtype, sp_load(op.dtype, o.expected, i),
                                    sp_load(op.dtype, other, i), &e));
        run(&op, &o, o.input, o.got, &e);
        check_same(&op, &o);
        free(other);
        discard(o);
    }
}

Test(options, clipping_keeps_nan)
{
    float values[] = {NAN, -1, 9};
    sp_finish(SP_FLOAT32, values, values, 3, &(sp_epilogue){.clips = true, .high.f = 6});
    cr_assert(isnan(values[0]) && values[1] == 0 && values[2] == 6);
}

Test(options, a_resized_plan_computes_what_a_new_one_does)
{
    rng r = {2};
    int resized_count = 0;
    for (int round = 0; round < 400; round++) {
        sp_op op = draw_op(&r, (sp_kind)(round % 2), 1e6), other = op;
        int64_t sizes[SP_MAX_RANK];
        other.batch = draw_between(&r, 0, 2);
        for (int i = 0; i < op.rank; i++)
            sizes[i] = other.axes[i].input = draw_between(&r, 1, op.axes[i].input + 3);
        if (!sp_resolve(&other, &(sp_geometry){0}, NULL))
            continue;
        operands o = draw_operands(&r, &other);
        sp_plan *plan =
            sp_plan_create(&op, o.filter, o.bias, &(sp_plan_options){.resizable = true}, NULL);
        sp_plan *resized = sp_plan_resize(plan, other.batch, sizes, NULL, NULL);
        cr_assert_eq(resized != NULL, sp_plan_is_resizable(plan));
        if (resized) {
            run(&other, &o, o.input, o.expected, NULL);
            cr_assert(sp_plan_run(resized, o.input, o.got, NULL, NULL, NULL));
            check_same(&other, &o);
            resized_count++;
        }
        sp_plan_destroy(resized);
        sp_plan_destroy(plan);
        discard(o);
    }
    cr_assert_geq(resized_count, 30);
}

Test(options, bytes_are_floats_rounded_and_saturated)
{
    rng r = {3};
    for (int round = 0; round < 400; round++) {
        sp_op op =
            draw_op(&r, round % 2 ? SP_CONV : (sp_kind)(round / 2 % 6), round % 7 ? 1e5 : 3e6);
        if (op.dtype != SP_FLOAT32 || op.index_order != SP_INDEX_NONE)
            continue;
        operands o = draw_operands(&r, &op);
        uint8_t *pixels = draw_values(&r, SP_UINT8, o.geometry.input_count, ORDINARY);
        for (int64_t i = 0; i < o.geometry.input_count; i++)
            ((float *)o.input)[i] = pixels[i];
        run(&op, &o, o.input, o.expected, NULL);
        op.byte_input = op.byte_output = true;
        run(&op, &o, pixels, o.got, NULL);
        for (int64_t i = 0; i < o.geometry.output_count; i++)
            if (((uint8_t *)o.got)[i] !=
                (int)fminf(fmaxf(nearbyintf(((float *)o.expected)[i]), 0), 255))
                cr_assert_fail("element %ld: %s", (long)i, describe(&op));
        free(pixels);
        discard(o);
    }
}
