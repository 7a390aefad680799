/* Fails each allocation of a request in turn, and stops it at each point where it can be stopped.
 * The harness checks the reply, and that nothing leaks. */
#include "tests/fuzz/harness.h"

#include "api/base/files.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <limits.h>

/* The linker's names, from --wrap. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_arena_alloc(arena *a, size_t bytes);
void *__wrap_arena_alloc(arena *a, size_t bytes);

static long allowed = -1; /* how many more allocations succeed; negative for all */

void *__wrap_arena_alloc(arena *a, size_t bytes)
{
    if (allowed >= 0 && allowed-- == 0)
        a->state = ARENA_BUDGET_BUSY;
    return __real_arena_alloc(a, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Returns how many times it disturbed the request, whose undisturbed status is `usual`. */
typedef long sweep(const char *path, text request, int usual);

static int send_whole(text request)
{
    return harness_send_and_stop(request, &(long){LONG_MAX});
}

static long sweep_all_requests(sweep *disturb)
{
    glob_t seeds;
    const char *pattern = getenv("TEST_REQUESTS");
    cr_assert(pattern && glob(pattern, 0, NULL, &seeds) == 0, "make test sets TEST_REQUESTS");
    budget files;
    budget_init(&files, 1 << 30);
    long disturbances = 0, answered = 0;
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        arena a = {.budget = &files};
        text request;
        cr_assert(file_read(&a, seeds.gl_pathv[i], &request, NULL));
        int usual = send_whole(request);
        answered += usual == 200;
        disturbances += disturb(seeds.gl_pathv[i], request, usual);
        arena_clear(&a);
    }
    cr_assert(answered > 50);
    budget_destroy(&files);
    globfree(&seeds);
    return disturbances;
}

static long fail_each_allocation(const char *path, text request, int usual)
{
    for (long successes = 0;; successes++) {
        allowed = successes;
        int status = send_whole(request);
        bool failed = allowed < 0;
        allowed = -1;
        if (status != (failed ? 503 : usual))
            cr_assert_fail("%s: status %d after %ld allocations", path, status, successes);
        if (!failed)
            return successes;
    }
}

static long stop_at_each_check(const char *path, text request, int usual)
{
    /* A diagnosis asks thousands of times, so the later checks are sampled. */
    for (long checks = 0, stops = 0;; checks += 1 + checks / 64, stops++) {
        long checks_left = checks;
        int status = harness_send_and_stop(request, &checks_left);
        if (status != usual)
            cr_assert_fail("%s: status %d when stopped after %ld checks", path, status, checks);
        if (checks_left >= 0)
            return stops;
    }
}

Test(allocation, each_failure_is_a_503)
{
    cr_assert(sweep_all_requests(fail_each_allocation) > 5000);
}

Test(allocation, a_stopped_request_leaves_nothing_behind)
{
    cr_assert(sweep_all_requests(stop_at_each_check) > 1000);
}
