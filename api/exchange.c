#include "exchange.h"

#include <time.h>

void *exchange_zeroed(exchange *x, size_t bytes)
{
    char *memory = arena_alloc(x->arena, bytes);
    for (slice s = {0}; memory && exchange_next_slice(x, &s, (int64_t)bytes);)
        memset(memory + s.first, 0, (size_t)(s.end - s.first));
    return x->stopped ? NULL : memory;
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
    x->ticks = x->stopped ? TICKS_PER_CHECK : 0;
    return !x->stopped || fail(x, SP_STOPPED, NULL, "the work was stopped");
}

bool exchange_continue(exchange *x)
{
    return exchange_expect(x, 0);
}

bool exchange_next_slice(exchange *x, slice *s, int64_t total)
{
    s->first = s->end;
    s->end = total - s->first < TICKS_PER_CHECK ? total : s->first + TICKS_PER_CHECK;
    return s->first < total && exchange_tick(x, s->end - s->first);
}

bool exchange_copy(exchange *x, void *to, text from)
{
    for (slice s = {0}; exchange_next_slice(x, &s, (int64_t)from.size);)
        memcpy((char *)to + s.first, from.data + s.first, (size_t)(s.end - s.first));
    return !x->stopped;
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
