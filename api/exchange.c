#include "exchange.h"

#include <time.h>

void *exchange_zeroed(exchange *x, size_t bytes)
{
    void *memory = arena_alloc(x->arena, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

bool exchange_afford(exchange *x, double work)
{
    x->work += work;
    if (x->work > x->config->max_work)
        return fail(x, SP_TOO_LARGE, NULL,
                    "the request needs the work of %.3g multiply-adds or more, over the limit of "
                    "%.3g (--max-work)",
                    x->work, x->config->max_work);
    return exchange_expect(x, 0);
}

bool exchange_expect(exchange *x, double work)
{
    const api_request *request = x->request;
    if (!x->stopped && request->proceed)
        x->stopped = !request->proceed(request->context, x->work + work);
    return !x->stopped || fail(x, SP_STOPPED, NULL, "the work was stopped");
}

bool exchange_continue(exchange *x)
{
    return exchange_expect(x, 0);
}

bool exchange_admit(exchange *x, const char *field, const char *what, int64_t count, sp_dtype dtype)
{
    int64_t size = (int64_t)sp_dtype_size(dtype);
    if (count <= x->config->max_tensor / size)
        return true;
    return fail(x, SP_TOO_LARGE, field,
                "%s would take %.0f bytes, over the limit of %" PRId64 " (--max-tensor)", what,
                (double)count * (double)size, x->config->max_tensor);
}

void exchange_time(exchange *x, double *timer)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    if (timer)
        *timer += now - x->started;
    x->started = now;
}
