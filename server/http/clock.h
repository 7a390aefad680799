/* The clock of all timeouts and deadlines. */
#ifndef SERVER_HTTP_CLOCK_H
#define SERVER_HTTP_CLOCK_H

#include <uv.h>

/* Seconds on a monotonic clock. */
static inline double clock_now(void)
{
    return (double)uv_hrtime() * 1e-9;
}

#endif
