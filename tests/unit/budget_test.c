#include "api/base/budget.h"

#include <criterion/criterion.h>

Test(budget, a_spare_block_is_kept_only_while_it_is_reused)
{
    budget p;
    budget_init(&p, 1 << 30);
    budget_block *burst = budget_take(&p, 1 << 20), *steady = budget_take(&p, 1 << 20);
    size_t size = steady->size;
    budget_give(&p, burst);
    budget_give(&p, steady);
    for (int second = 1; second < 20; second++) {
        cr_assert_eq(budget_take(&p, 1 << 20), steady);
        budget_give(&p, steady);
        budget_trim(&p, second);
        cr_assert_eq(p.spare, second < 10 ? 2 * size : size, "after %d s", second);
    }
    budget_trim(&p, 20);
    budget_trim(&p, 25);
    cr_assert_eq(p.spare, 0);
    budget_destroy(&p);
}

Test(budget, a_huge_block_is_unmapped_in_slices)
{
    budget p;
    budget_init(&p, (size_t)2 << 30);
    p.defers_unmapping = true;
    budget_give(&p, budget_take(&p, 600 << 20));
    cr_assert_geq(p.surplus, 600 << 20);
    for (size_t before = p.surplus; budget_trim(&p, 1); before = p.surplus)
        cr_assert_eq(before - p.surplus, 16 << 20);
    cr_assert_eq(p.surplus + p.spare + p.used, 0);
    budget_destroy(&p);
}

Test(budget, taking_unmaps_only_what_the_limit_demands)
{
    budget p;
    budget_init(&p, 256 << 20);
    budget_give(&p, budget_take(&p, 200 << 20));
    budget_block *block = budget_take(&p, 60 << 20);
    cr_assert_leq(p.used + p.spare + p.surplus, p.limit);
    cr_assert_gt(p.used + p.spare + p.surplus, p.limit - (16 << 20));
    budget_give(&p, block);
    budget_destroy(&p);
}
