/* As much of Criterion as the core's tests use. The real one starts a new process for each test,
 * which qemu-user cannot do without help from the kernel. TEST_SUITE runs one suite alone. */
#ifndef ARM_CRITERION_H
#define ARM_CRITERION_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define Test(suite, name)                                                                          \
    static void suite##_##name(void);                                                              \
    __attribute__((constructor)) static void run_##suite##_##name(void)                            \
    {                                                                                              \
        const char *only = getenv("TEST_SUITE");                                                   \
        if (only && strcmp(only, #suite) != 0)                                                     \
            return;                                                                                \
        suite##_##name();                                                                          \
        puts("passed: " #suite ", " #name);                                                        \
    }                                                                                              \
    static void suite##_##name(void)

#define cr_assert_fail(...)                                                                        \
    (printf("failed at %s:%d: ", __FILE__, __LINE__), printf(" " __VA_ARGS__), puts(""), exit(1))
#define cr_assert(condition, ...) ((condition) ? (void)0 : cr_assert_fail(__VA_ARGS__))
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_not(condition, ...) cr_assert(!(condition), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0, __VA_ARGS__)

/* Each file of tests defines it, and the tests have all run by the time that it is called. */
__attribute__((weak)) int main(void)
{
    return 0;
}

#endif
