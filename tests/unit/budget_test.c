/* How the memory budget keeps, reuses and unmaps its blocks. */
#include "api/base/budget.h"

#include <criterion/criterion.h>

Test(budget, a_spare_block_is_kept_only_while_it_is_reused)
{
    budget b;
    budget_init(&b, 1 << 30);
    budget_block *burst = budget_take(&b, 1 << 20), *steady = budget_take(&b, 1 << 20);
    size_t size = steady->size;
    budget_give(&b, burst);
    budget_give(&b, steady);
    for (int second = 1; second < 20; second++) {
        cr_assert_eq(budget_take(&b, 1 << 20), steady);
        budget_give(&b, steady);
        budget_trim(&b, second);
        cr_assert_eq(b.spare, second < 10 ? 2 * size : size, "after %d s", second);
    }
    budget_trim(&b, 20);
    budget_trim(&b, 25);
    cr_assert_eq(b.spare, 0);
    budget_destroy(&b);
}

Test(budget, a_huge_block_is_unmapped_in_slices)
{
    budget b;
    budget_init(&b, (size_t)2 << 30);
    b.defers_unmapping = true;
    budget_give(&b, budget_take(&b, 600 << 20));
    cr_assert_geq(b.surplus, 600 << 20);
    for (size_t before = b.surplus; budget_trim(&b, 1); before = b.surplus)
        cr_assert_eq(before - b.surplus, 16 << 20);
    cr_assert_eq(b.surplus + b.spare + b.used, 0);
    budget_destroy(&b);
}

Test(budget, taking_unmaps_only_what_the_limit_demands)
{
    budget b;
    budget_init(&b, 256 << 20);
    budget_give(&b, budget_take(&b, 200 << 20));
    budget_block *block = budget_take(&b, 60 << 20);
    cr_assert_leq(b.used + b.spare + b.surplus, b.limit);
    cr_assert_gt(b.used + b.spare + b.surplus, b.limit - (16 << 20));
    budget_give(&b, block);
    budget_destroy(&b);
}
