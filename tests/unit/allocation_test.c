/* Fails each allocation of a request in turn. The harness checks the reply and that nothing leaks.
 */
#include "tests/fuzz/harness.h"

#include "api/files.h"

#include <criterion/criterion.h>
#include <glob.h>

/* The linker's names, from --wrap. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_arena_alloc(arena *a, size_t bytes);
void *__wrap_arena_alloc(arena *a, size_t bytes);

static long allowed = -1; /* how many more allocations succeed; negative for all */

void *__wrap_arena_alloc(arena *a, size_t bytes)
{
    if (allowed >= 0 && allowed-- == 0)
        a->state = ARENA_CROWDED;
    return __real_arena_alloc(a, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

Test(allocation, each_failure_is_a_503)
{
    glob_t seeds;
    const char *pattern = getenv("TEST_REQUESTS");
    cr_assert(pattern && glob(pattern, 0, NULL, &seeds) == 0, "make test sets TEST_REQUESTS");
    pool files;
    pool_init(&files, 1 << 30);
    long failures = 0, answered = 0;
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        arena a = {.pool = &files};
        text request;
        cr_assert(file_read(&a, seeds.gl_pathv[i], &request, NULL));
        int usual = harness_send(request);
        answered += usual == 200;
        for (long successes = 0;; successes++, failures++) {
            allowed = successes;
            int status = harness_send(request);
            bool failed = allowed < 0;
            allowed = -1;
            if (status != (failed ? 503 : usual))
                cr_assert_fail("%s: status %d after %ld allocations", seeds.gl_pathv[i], status,
                               successes);
            if (!failed)
                break;
        }
        arena_clear(&a);
    }
    cr_assert(failures > 5000 && answered > 50);
    pool_destroy(&files);
    globfree(&seeds);
}
