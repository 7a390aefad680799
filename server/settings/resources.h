/* What this process may use: the machine's resources, or its container's share of them.
 * `root` goes before /proc and /sys; it is "" except in tests. */
#ifndef SERVER_SETTINGS_RESOURCES_H
#define SERVER_SETTINGS_RESOURCES_H

#include <stdint.h>

int64_t resources_cores(const char *root);
int64_t resources_memory(const char *root); /* bytes */

#endif
