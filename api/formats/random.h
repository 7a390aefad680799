/* Tensors of random values that depend only on a seed, a range and a type. */
#ifndef API_FORMATS_RANDOM_H
#define API_FORMATS_RANDOM_H

#include "api/request/tensor.h"

/* Returns output number `index`, from 0, of SplitMix64. The manual promises these values. */
static inline uint64_t random_bits(uint64_t seed, int64_t index)
{
    uint64_t z = seed + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

/* Makes the generator the source of `t`, whose shape is set. `low` and `high` may be NULL. */
bool random_describe(api_job *job, tensor *t, const field *seed, const field *low,
                     const field *high);

#endif
