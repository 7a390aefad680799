/* One request on its way through this layer. A function that returns false or NULL has set
 * `error`, or has run out of memory, which the arena remembers. */
#ifndef API_EXCHANGE_H
#define API_EXCHANGE_H

#include "api.h"

#include <inttypes.h>

typedef struct exchange {
    const api_config *config;
    const api_request *request;
    api_response *response;
    arena *arena;
    sp_error error;
    bool stopped;                    /* request->proceed has said no */
    int64_t ticks;                   /* since it was last asked */
    double work;                     /* charged so far */
    struct json_list *lists;         /* whose shapes have been read */
    double started, decode, compute; /* seconds */
} exchange;

#define fail(x, ...) (sp_fail(&(x)->error, __VA_ARGS__), false)

/* Zeroed memory for `count` of what `pointer` points to. False if there is none. */
#define allocate(x, pointer, count)                                                                \
    (((pointer) = exchange_zeroed(x, (size_t)(count) * sizeof *(pointer))) != NULL)
void *exchange_zeroed(exchange *x, size_t bytes);

/* What common steps cost, in units of sp_plan_work(). */
enum { WORK_PER_BYTE_MOVED = 4, WORK_PER_SCANNED_BYTE = 64, WORK_PER_NUMBER_AS_TEXT = 1500 };

/* Call before doing `work`. Fails past the limit on work, or if the request must stop. */
bool exchange_afford(exchange *x, double work);

/* Like exchange_continue(), but says that about `work` more is to come. Charges nothing. */
bool exchange_expect(exchange *x, double work);

/* Fails if the request must stop. Then it always fails again, and the reply is discarded. Taking
 * memory from the arena asks the same question. */
bool exchange_continue(exchange *x);

/* A tick is the handling of one byte or element, which takes some nanoseconds. */
enum { TICKS_PER_CHECK = 1 << 16 };

/* A cheap exchange_continue(), for each turn of a loop whose length a client controls. */
static inline bool exchange_tick(exchange *x, int64_t ticks)
{
    x->ticks += ticks;
    return x->ticks < TICKS_PER_CHECK || exchange_continue(x);
}

/* For loops that must stay tight. Start from a zeroed slice: each call moves it on to the next part
 * of 0..total. False at the end, or if the request must stop. */
typedef struct slice {
    int64_t first, end;
} slice;
bool exchange_next_slice(exchange *x, slice *s, int64_t total);

/* A memcpy() that can be stopped. */
bool exchange_copy(exchange *x, void *to, text from);

/* Fails if `count` elements of `dtype` are past the limit on tensors. */
bool exchange_admit(exchange *x, const char *field, const char *what, int64_t count,
                    sp_dtype dtype);

/* Adds the time since the last call, or the start, to one of the timers. */
void exchange_time(exchange *x, double *timer);

#endif
