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
