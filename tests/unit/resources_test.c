/* Container limits, read from a made-up /proc and /sys. */
#include "server/settings/resources.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "/tmp/samepad-test-XXXXXX";

static void make_root(void)
{
    cr_assert_not_null(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *contents)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

TestSuite(resources, .init = make_root, .fini = remove_root);

Test(resources, version_2_takes_the_tightest_ancestor)
{
    int64_t cores = resources_cores(root), memory = resources_memory(root);
    put("proc/self/cgroup", "0::/pod/app\n");
    put("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/pod/app/memory.max", "max\n");
    cr_assert(resources_cores(root) == cores && resources_memory(root) == memory);
    put("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
    put("sys/fs/cgroup/pod/memory.max", "67108864\n");
    cr_assert_eq(resources_cores(root), 1);
    cr_assert_eq(resources_memory(root), 64 << 20);
}

Test(resources, version_1_inside_a_container)
{
    put("proc/self/cgroup", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "25000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "33554432\n");
    cr_assert_eq(resources_cores(root), 1);
    cr_assert_eq(resources_memory(root), 32 << 20);
}
