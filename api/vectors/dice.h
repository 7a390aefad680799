/* Seeded choices that are the same on every machine. C leaves the order of a call's arguments and
 * of an operator's operands open, so no expression may roll twice. */
#ifndef API_VECTORS_DICE_H
#define API_VECTORS_DICE_H

#include "api/formats/random.h"

typedef struct dice {
    uint64_t seed;
    int64_t rolls;
} dice;

/* Returns dice that depend only on the seed of `d` and on `key`. */
static inline dice dice_fork(const dice *d, int64_t key)
{
    return (dice){random_bits(~d->seed, key)};
}

/* Returns one of low..high, each as likely as the others. */
static inline int64_t dice_between(dice *d, int64_t low, int64_t high)
{
    unsigned __int128 choices = (unsigned __int128)((uint64_t)high - (uint64_t)low) + 1;
    return (int64_t)((uint64_t)low + (uint64_t)(choices * random_bits(d->seed, d->rolls++) >> 64));
}

static inline double dice_real(dice *d, double low, double high)
{
    return low + (high - low) * ((double)(random_bits(d->seed, d->rolls++) >> 11) * 0x1p-53);
}

static inline bool dice_one_in(dice *d, int times)
{
    return dice_between(d, 1, times) == 1;
}

/* Returns an element of an array. One that is listed twice is twice as likely. */
#define DICE_PICK(d, array) ((array)[dice_between(d, 0, COUNT_OF(array) - 1)])

#endif
