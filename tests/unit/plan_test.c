/* The library's contract with its caller, apart from the values. */
#include "draw.h"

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

Test(plan, each_failed_allocation_is_an_error_and_leaks_nothing)
{
    rng r = {1};
    for (int i = 0; i < 120; i++) {
        sp_op op = draw_op(&r, (sp_kind)(i % (SP_EROSION + 1)), 1e4);
        sp_geometry g;
        cr_assert(sp_resolve(&op, &g, NULL));
        void *input = draw_values(&r, op.dtype, g.input_count, ORDINARY);
        void *filter = draw_values(&r, op.dtype, g.filter_count, ORDINARY);
        void *output = calloc((size_t)g.output_count, 8),
             *indices = calloc((size_t)g.output_count, 8);
        bool done = false;
        for (int allowed = 0; !done; allowed++) {
            ledger l = {allowed, 0};
            sp_allocator allocator = {take, give, &l};
            sp_error error;
            sp_plan *plan =
                sp_plan_create(&op, filter, NULL, &(sp_plan_options){allocator}, &error);
            done = plan &&
                   sp_plan_run(plan, input, output, indices, &(sp_run_options){allocator}, &error);
            sp_plan_destroy(plan);
            if (l.held != 0 || done != (l.allowed >= 0) || (!done && error.code != SP_NO_MEMORY))
                cr_assert_fail("after %d allocations: %s", allowed, describe(&op));
        }
        free(input);
        free(filter);
        free(output);
        free(indices);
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
