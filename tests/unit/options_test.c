/* Epilogues, resized plans and operands of their own types and layouts, each against the plain way
 * to the same result. */
#include "core/ops/kinds.h"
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
    operands o = {0};
    cr_assert(sp_resolve(op, &o.geometry, NULL));
    o.input = draw_values(r, op->dtype, o.geometry.input_count, WHOLE);
    o.filter = draw_values(r, op->dtype, o.geometry.filter_count, WHOLE);
    if (sp_kind_info_of(op->kind)->is_convolution)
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

/* On whole numbers its sums are exact, whatever their order, and its results are real. */
static sp_op draw_exact_op(rng *r, sp_kind kind, double most_taps)
{
    sp_op op = draw_op(r, kind, most_taps);
    if (kind == SP_LP_POOL)
        op.norm = (sp_norm){.p = 1, .keeps_signs = op.norm.keeps_signs};
    return op;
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
        sp_op op =
            draw_exact_op(&r, (sp_kind)(round % KINDS_WITHOUT_UNPOOLING), round % 7 ? 1e5 : 3e6);
        op.index_order = SP_INDEX_NONE;
        op.precision = round % 5 == 0 ? SP_PRECISION_EXACT : op.precision;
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
        sp_op op = draw_exact_op(&r, (sp_kind)(round % 2), 1e6), other = op;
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

/* Copies an input or output of the op from its layout to the other one. */
static void *transposed(const sp_op *op, sp_dtype dtype, const void *tensor, int64_t count,
                        int64_t channels)
{
    int64_t cells = count / op->batch / channels;
    int64_t inner = op->layout == SP_CHANNELS_LAST ? channels : cells,
            outer = channels * cells / inner;
    void *copy = calloc((size_t)count, sp_dtype_size(dtype));
    cr_assert(sp_gather(dtype, copy, tensor, 3, (int64_t[]){op->batch, inner, outer},
                        (int64_t[]){inner * outer, 1, inner}));
    return copy;
}

Test(options, the_input_and_the_output_may_differ_in_layout)
{
    rng r = {4};
    for (int round = 0; round < 600; round++) {
        sp_op op =
            draw_exact_op(&r, (sp_kind)(round % KINDS_WITHOUT_UNPOOLING), round % 7 ? 1e5 : 3e6);
        op.precision = round % 11 == 0 ? SP_PRECISION_EXACT : op.precision;
        operands o = draw_operands(&r, &op);
        int64_t count = o.geometry.output_count, channels = o.geometry.out_channels;
        void *input = transposed(&op, op.dtype, o.input, o.geometry.input_count, op.channels);
        const sp_operand other = {.has_layout = true, .layout = (sp_layout)!op.layout};
        const sp_epilogue epilogue = {.clips = true, .low = sp_dtype_lowest(op.dtype), .high = {0}};
        int64_t *indices[2];
        for (int i = 0; i < 2; i++) {
            sp_op variant = op;
            *(i ? &variant.output : &variant.input) = other;
            indices[i] = calloc((size_t)count, sizeof(int64_t));
            sp_plan *plan = sp_plan_create(&variant, o.filter, o.bias, NULL, NULL);
            cr_assert(sp_plan_run(plan, i ? o.input : input, i ? o.got : o.expected, indices[i],
                                  &(sp_run_options){.epilogue = round % 5 ? NULL : &epilogue},
                                  NULL));
            sp_plan_destroy(plan);
        }
        void *moved_values = transposed(&op, op.dtype, o.expected, count, channels);
        void *moved_indices = transposed(&op, SP_INT64, indices[0], count, channels);
        free(o.expected);
        o.expected = moved_values;
        check_same(&op, &o);
        cr_assert(memcmp(moved_indices, indices[1], (size_t)count * sizeof(int64_t)) == 0, "%s",
                  describe(&op));
        free(moved_indices);
        free(indices[0]);
        free(indices[1]);
        free(input);
        discard(o);
    }
}

static sp_operand draw_operand(rng *r)
{
    static const sp_dtype dtypes[] = {SP_FLOAT32, SP_FLOAT16, SP_BFLOAT16, SP_UINT8};
    return (sp_operand){.has_dtype = true, .dtype = dtypes[draw_between(r, 0, 3)]};
}

/* Draws whole numbers that every type holds into `floats`, and returns them in `dtype`. */
static void *draw_stored(rng *r, sp_dtype dtype, float *floats, int64_t count, int64_t most)
{
    void *stored = calloc((size_t)count + 1, sp_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++) {
        int64_t value = draw_between(r, dtype == SP_UINT8 ? 0 : -most, most);
        floats[i] = (float)value;
        sp_store(dtype, stored, i,
                 dtype == SP_UINT8 ? (sp_scalar){.i = value} : (sp_scalar){.f = floats[i]});
    }
    return stored;
}

Test(options, operands_of_other_types_are_converted_around_a_float32_op)
{
    rng r = {3};
    for (int round = 0; round < 400; round++) {
        sp_kind kind = round % 2 ? SP_CONV : (sp_kind)(round / 2 % KINDS_WITHOUT_UNPOOLING);
        sp_op op = draw_exact_op(&r, kind, round % 7 ? 1e5 : 3e6);
        op.fill_value.f = (double)draw_between(&r, -1, 3);
        op.dtype = SP_FLOAT32;
        op.index_order = SP_INDEX_NONE;
        sp_op mixed = op;
        mixed.input = draw_operand(&r);
        mixed.filter = draw_operand(&r);
        mixed.bias = draw_operand(&r);
        mixed.output = draw_operand(&r);
        operands o = draw_operands(&r, &op), stored = {0};
        const sp_geometry *g = &o.geometry;
        stored.input =
            draw_stored(&r, mixed.input.dtype, o.input, g->input_count, round % 3 ? 4 : 255);
        stored.filter = draw_stored(&r, mixed.filter.dtype, o.filter, g->filter_count, 2);
        if (o.bias)
            stored.bias = draw_stored(&r, mixed.bias.dtype, o.bias, g->out_channels, 9);
        float *other = draw_values(&r, SP_FLOAT32, g->output_count, ORDINARY);
        const sp_epilogue epilogue = {other, true, true, {.f = -3.5}, {.f = 300}};
        const sp_epilogue *chosen = draw_one_in(&r, 2) ? &epilogue : NULL;
        run(&op, &o, o.input, o.expected, chosen);
        run(&mixed, &stored, stored.input, o.got, chosen);
        for (int64_t i = 0; i < g->output_count; i++) {
            sp_scalar exact = sp_load(SP_FLOAT32, o.expected, i),
                      got = sp_load(mixed.output.dtype, o.got, i);
            bool right = mixed.output.dtype == SP_UINT8
                             ? (double)got.u == fmin(fmax(nearbyint(exact.f), 0), 255)
                             : got.f == sp_narrow(mixed.output.dtype, exact).f;
            if (!right)
                cr_assert_fail("element %ld: %s", (long)i, describe(&op));
        }
        free(other);
        discard(stored);
        discard(o);
    }
}
