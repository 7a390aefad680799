/* Draws the cases of a suite. */
#ifndef API_VECTORS_DRAWING_H
#define API_VECTORS_DRAWING_H

#include "api/vectors/sketch.h"

/* Reads the recipe's tensors once for all cases, and checks that each alternative that it lists can
 * be part of some case. */
bool drawing_prepare(api_job *job, recipe *r);

/* Describes a call whose tensors have values. It depends only on the recipe, the seed and the
 * index. */
bool drawing_make_call(api_job *job, const recipe *r, uint64_t seed, int64_t index, call *c);

#endif
