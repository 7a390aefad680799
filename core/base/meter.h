/* Keeps long work stoppable. Every loop whose length depends on the op spends steps on a meter,
 * which asks the caller's `proceed` whenever enough have been spent.
 *
 * A step is about a nanosecond: one vector or one scalar, loaded and combined. The counts are
 * rough, so the meter asks far more often than the header promises. */
#ifndef SP_METER_H
#define SP_METER_H

#include "samepad/plan.h"

enum {
    SP_STEPS_PER_CHECK = 1 << 16,
    SP_STEPS_PER_CALL = 1 << 18,    /* a kernel cannot be stopped, so a call gets about this many */
    SP_ELEMENTS_PER_CALL = 1 << 15, /* of a conversion, which may take several steps for each */
};

typedef struct sp_meter {
    bool (*proceed)(void *context, int worker); /* may be NULL */
    void *context;
    int worker;
    int64_t spent; /* since `proceed` was last called */
    bool stopped;  /* once set, it stays set */
} sp_meter;

/* Calls `proceed` now, and returns whether the work may go on. */
static inline bool sp_may_proceed(sp_meter *meter)
{
    meter->spent = 0;
    if (meter->proceed && !meter->stopped)
        meter->stopped = !meter->proceed(meter->context, meter->worker);
    return !meter->stopped;
}

/* Call before doing the steps, and skip them if it returns false. Work that follows is then skipped
 * too, so nothing reads what was left unfinished. */
static inline bool sp_spend(sp_meter *meter, int64_t steps)
{
    meter->spent += steps;
    if (meter->spent < SP_STEPS_PER_CHECK)
        return !meter->stopped;
    bool proceeds = sp_may_proceed(meter);
    meter->spent = steps;
    return proceeds;
}

/* For a loop over a flat array: how many of `left` elements to take next, or 0 to end the loop. */
static inline int64_t sp_next_batch(sp_meter *meter, int64_t left)
{
    int64_t count = left < SP_ELEMENTS_PER_CALL ? left : SP_ELEMENTS_PER_CALL;
    return sp_spend(meter, count) ? count : 0;
}

#endif
