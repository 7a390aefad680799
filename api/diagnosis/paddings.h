/* The ways to pad that would give the candidate's shape. */
#ifndef API_DIAGNOSIS_PADDINGS_H
#define API_DIAGNOSIS_PADDINGS_H

#include "api/diagnosis/hypothesis.h"
#include "api/diagnosis/inquiry.h"

enum { MOST_PADS_PER_AXIS = 96 };

typedef struct paddings {
    pads axes[SP_MAX_RANK][MOST_PADS_PER_AXIS];
    int counts[SP_MAX_RANK];
    int total; /* the product of the counts */
} paddings;

/* For the op of `h`, whatever its own padding is. */
void paddings_list(inquiry *q, const hypothesis *h, paddings *out);

/* Gives `h` one of the `total` ways. Returns whether each axis has as much padding as the call's.
 */
bool paddings_apply(const call *c, const paddings *all, int number, hypothesis *h);

#endif
