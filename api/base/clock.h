/* The clock of all timings, timeouts and deadlines. */
#ifndef API_BASE_CLOCK_H
#define API_BASE_CLOCK_H

#include <time.h>

/* Seconds on a monotonic clock. */
static inline double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
