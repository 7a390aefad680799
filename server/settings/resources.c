/* Reads the CPU and memory limits of this process's cgroups. libuv reads CPU quotas only from
 * version 1.49, and cgroup v2 memory limits only from 1.45. */
#include "server/settings/resources.h"

#include "api/base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* Word number `index` of a file, if it is a positive number. "max" and -1 mean no limit. */
static double read_number(const char *folder, const char *name, int index)
{
    char path[2 * PATH_MAX], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    const char *word = file ? fgets(line, sizeof line, file) : NULL;
    if (file)
        fclose(file);
    if (word && index == 1)
        word = strchr(word, ' ');
    double number = word ? strtod(word, NULL) : 0;
    return number > 0 ? number : INFINITY;
}

/* Each reads one cgroup's limit, from the files of version 2 or version 1. */
typedef double limit_reader(const char *folder);

static double read_cores(const char *folder)
{
    double quota =
        fmin(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.cfs_quota_us", 0));
    double period =
        fmin(read_number(folder, "cpu.max", 1), read_number(folder, "cpu.cfs_period_us", 0));
    return isfinite(period) ? quota / period : INFINITY;
}

static double read_memory(const char *folder)
{
    return fmin(read_number(folder, "memory.max", 0),
                read_number(folder, "memory.limit_in_bytes", 0));
}

/* The tightest limit of this process's cgroups and their ancestors. Inside a container the path
 * may not exist, and the walk up ends at the container's own cgroup. */
static double tightest(const char *root, limit_reader *read_limit)
{
    char line[PATH_MAX / 2], folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *list = fopen(folder, "re");
    double limit = INFINITY;
    while (list && fgets(line, sizeof line, list)) {
        text path = text_trim(text_of(line));
        text_split(&path, ':');
        text controllers = text_split(&path, ':'); /* none in version 2 */
        int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%.*s", root,
                           (int)controllers.size, controllers.data);
        if (top < 0 || (size_t)top + path.size >= sizeof folder)
            continue;
        snprintf(folder + top, sizeof folder - (size_t)top, "%.*s/", (int)path.size, path.data);
        for (char *slash = strrchr(folder + top, '/'); slash; slash = strrchr(folder + top, '/')) {
            *slash = '\0';
            limit = fmin(limit, read_limit(folder));
        }
    }
    if (list)
        fclose(list);
    return limit;
}

int64_t resources_cores(const char *root)
{
    cpu_set_t allowed;
    double cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    return (int64_t)fmax(fmin(cores, tightest(root, read_cores)), 1);
}

int64_t resources_memory(const char *root)
{
    return (int64_t)fmin((double)uv_get_total_memory(), tightest(root, read_memory));
}
