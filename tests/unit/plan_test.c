/* The library's contract with its caller, apart from the values. */
#include "core/ops/kinds.h"
#include "quantized_draw.h"

#include <criterion/criterion.h>

typedef struct ledger {
    int allowed, held;
} ledger;

static void *take(void *context, size_t bytes)
{
    ledger *l = context;
    void *block = NULL;
    if (l->allowed-- > 0 && posix_memalign(&block, SP_ALIGNMENT, bytes) == 0)
        l->held++;
    return block;
}

static void give(void *context, void *block)
{
    ((ledger *)context)->held--;
    free(block);
}

static void fail_each_allocation(const sp_op *op, const void *input, const void *filter)
{
    sp_geometry g;
    cr_assert(sp_resolve(op, &g, NULL));
    void *output = calloc((size_t)g.output_count, 8), *indices = calloc((size_t)g.output_count, 8);
    bool done = false;
    for (int allowed = 0; !done; allowed++) {
        ledger l = {allowed, 0};
        sp_allocator allocator = {take, give, &l};
        sp_error error;
        sp_plan *plan = sp_plan_create(op, filter, NULL, &(sp_plan_options){allocator}, &error);
        done =
            plan && sp_plan_run(plan, input, output, indices, &(sp_run_options){allocator}, &error);
        sp_plan_destroy(plan);
        if (l.held != 0 || done != (l.allowed >= 0) || (!done && error.code != SP_NO_MEMORY))
            cr_assert_fail("after %d allocations: %s", allowed, describe(op));
    }
    free(output);
    free(indices);
}

Test(plan, each_failed_allocation_is_an_error_and_leaks_nothing)
{
    rng r = {1};
    for (int i = 0; i < 120; i++) {
        sp_op op = draw_op(&r, (sp_kind)(i % KINDS_WITHOUT_UNPOOLING), 1e4);
        sp_geometry g;
        cr_assert(sp_resolve(&op, &g, NULL));
        void *input = draw_values(&r, op.dtype, g.input_count, ORDINARY);
        void *filter = draw_values(&r, op.dtype, g.filter_count, ORDINARY);
        fail_each_allocation(&op, input, filter);
        free(input);
        free(filter);
        if (sp_kind_info_of(op.kind)->reduce_quantized) {
            quantized_trial t = draw_quantized(&r, op);
            fail_each_allocation(&t.op, t.input, t.filter);
            discard_quantized(&t);
        }
    }
}

enum { SIDE = 1024, CELLS = SIDE * SIDE };

static const sp_op large_pool = {.kind = SP_MAX_POOL,
                                 .rank = 2,
                                 .batch = 1,
                                 .channels = 1,
                                 .pad_mode = SP_PAD_SAME,
                                 .axes = {{SIDE, 3, 1, 1}, {SIDE, 3, 1, 1}}};

static bool only_twice(void *calls, int worker)
{
    (void)worker;
    return ++*(int *)calls <= 2;
}

static bool no_helpers(void *context, int worker)
{
    (void)context;
    return worker == 0;
}

Test(plan, proceed_stops_a_run_or_dismisses_helpers)
{
    static float input[CELLS], output[CELLS];
    input[0] = input[CELLS - 1] = 1;
    sp_plan *plan = sp_plan_create(&large_pool, NULL, NULL, NULL, NULL);
    sp_error error;
    sp_run_options options = {.proceed = only_twice, .context = &(int){0}};
    cr_assert_not(sp_plan_run(plan, input, output, NULL, &options, &error));
    cr_assert(error.code == SP_STOPPED && output[0] == 1 && output[CELLS - 1] == 0);

    options = (sp_run_options){.threads = sp_threads_create(2, false), .proceed = no_helpers};
    cr_assert(sp_plan_run(plan, input, output, NULL, &options, &error));
    cr_assert(output[CELLS - 1] == 1);
    sp_threads_destroy(options.threads);
    sp_plan_destroy(plan);
}

Test(plan, misuse_is_an_error)
{
    sp_error error;
    sp_op op = large_pool;
    op.dtype = (sp_dtype)99;
    cr_assert(!sp_plan_create(&op, NULL, NULL, NULL, &error) && error.code == SP_VALUE_ERROR);
    cr_assert_str_eq(error.field, "dtype");
    op = large_pool;
    op.kind = SP_DILATION;
    cr_assert_null(sp_plan_create(&op, NULL, NULL, NULL, &error));
    cr_assert_str_eq(error.field, "filter");
}

static void expect_refusal(sp_op op, const char *field)
{
    sp_error error;
    cr_assert_not(sp_resolve(&op, &(sp_geometry){0}, &error), "%s", field);
    cr_assert_eq(error.code, SP_VALUE_ERROR);
    cr_assert_str_eq(error.field, field);
}

Test(plan, a_setting_that_would_be_ignored_is_an_error)
{
    sp_op op = large_pool;
    op.axes[0].before = 1;
    expect_refusal(op, "pad_mode");
    op = large_pool;
    op.axes[1].after = 1;
    expect_refusal(op, "pad_mode");
    op = large_pool;
    op.axes[0].output_padding = 1;
    expect_refusal(op, "output_padding");
    op = large_pool;
    op.axes[1].output = SIDE;
    expect_refusal(op, "output");
    op = large_pool;
    op.divisor = 9;
    expect_refusal(op, "divisor");
    op = large_pool;
    op.footprint = true;
    expect_refusal(op, "footprint");
    op = large_pool;
    op.input.dtype = SP_UINT8;
    expect_refusal(op, "input");
    op = large_pool;
    op.filter.has_layout = true;
    expect_refusal(op, "filter");
}

Test(plan, values_out_of_range_have_defined_results)
{
    const int64_t ones[SP_MAX_AXES + 1] = {1, 1, 1, 1, 1, 1, 1, 1}, huge[] = {INT64_MAX, 2};
    int64_t from = 7, to = 0;
    cr_assert_not(sp_gather(SP_INT64, &to, &from, SP_MAX_AXES + 1, ones, ones));
    cr_assert_not(sp_gather(SP_INT64, &to, &from, -1, ones, ones));
    cr_assert_not(sp_gather(SP_INT64, &to, &from, 1, (int64_t[]){-1}, ones));
    cr_assert_not(sp_gather(SP_INT64, &to, &from, 2, huge, ones));
    for (int i = 0; i < 2; i++) {
        sp_dtype bad = i ? SP_DTYPE_COUNT : (sp_dtype)-1;
        cr_assert_str_eq(sp_dtype_name(bad), "unknown");
        cr_assert(sp_dtype_size(bad) == 0 && sp_dtype_kind(bad) == 0);
        cr_assert(sp_dtype_lowest(bad).u == 0 && sp_dtype_highest(bad).u == 0);
        cr_assert(sp_load(bad, &from, 0).u == 0 && sp_narrow(bad, (sp_scalar){.u = 1}).u == 0);
        cr_assert_not(sp_gather(bad, &to, &from, 1, ones, ones));
        sp_store(bad, &to, 0, (sp_scalar){.u = 1});
        sp_finish(bad, &to, &from, 1, &(sp_epilogue){0});
    }
    cr_assert_eq(to, 0);
    cr_assert(sp_gather(SP_INT64, &to, &from, SP_MAX_AXES, ones, ones) && to == 7);
    cr_assert_str_eq(sp_isa_name(SP_ISA_COUNT), "unknown");
    cr_assert_str_eq(sp_axis_name(&large_pool, 2), "unknown");
    cr_assert_str_eq(sp_axis_name(&large_pool, -1), "unknown");
}
