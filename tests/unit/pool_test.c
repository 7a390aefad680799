#include "api/pool.h"

#include <criterion/criterion.h>

Test(pool, a_spare_block_is_kept_only_while_it_is_reused)
{
    pool p;
    pool_init(&p, 1 << 30);
    pool_block *burst = pool_take(&p, 1 << 20), *steady = pool_take(&p, 1 << 20);
    size_t size = steady->size;
    pool_give(&p, burst);
    pool_give(&p, steady);
    for (int second = 1; second < 20; second++) {
        cr_assert_eq(pool_take(&p, 1 << 20), steady);
        pool_give(&p, steady);
        pool_trim(&p, second);
        cr_assert_eq(p.spare, second < 10 ? 2 * size : size, "after %d s", second);
    }
    pool_trim(&p, 20);
    pool_trim(&p, 25);
    cr_assert_eq(p.spare, 0);
    pool_destroy(&p);
}

Test(pool, a_huge_block_is_unmapped_in_slices)
{
    pool p;
    pool_init(&p, (size_t)2 << 30);
    p.defers_unmapping = true;
    pool_give(&p, pool_take(&p, 600 << 20));
    cr_assert_geq(p.surplus, 600 << 20);
    for (size_t before = p.surplus; pool_trim(&p, 1); before = p.surplus)
        cr_assert_eq(before - p.surplus, 16 << 20);
    cr_assert_eq(p.surplus + p.spare + p.used, 0);
    pool_destroy(&p);
}

Test(pool, taking_unmaps_only_what_the_limit_demands)
{
    pool p;
    pool_init(&p, 256 << 20);
    pool_give(&p, pool_take(&p, 200 << 20));
    pool_block *block = pool_take(&p, 60 << 20);
    cr_assert_leq(p.used + p.spare + p.surplus, p.limit);
    cr_assert_gt(p.used + p.spare + p.surplus, p.limit - (16 << 20));
    pool_give(&p, block);
    pool_destroy(&p);
}
