/* An unpooling that puts its inputs in other places than its indices name. */
#ifndef API_DIAGNOSIS_UNPOOLING_H
#define API_DIAGNOSIS_UNPOOLING_H

#include "api/diagnosis/computation.h"

static inline bool unpooling_misplaces(const computation *k)
{
    return k->h->places.width || k->h->places.in_corners;
}

/* One cell of the output, and all of them. The call's indices must have been found valid. */
exact unpooling_at(const computation *k, const cell *c);
void unpooling_scatter(const computation *k, tensor *out);

#endif
