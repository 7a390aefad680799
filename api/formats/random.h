/* Tensors of random values that depend only on a seed, a range and a type. */
#ifndef API_FORMATS_RANDOM_H
#define API_FORMATS_RANDOM_H

#include "api/request/tensor.h"

/* Makes the generator the source of `t`, whose shape is set. `low` and `high` may be NULL. */
bool random_describe(api_job *job, tensor *t, const field *seed, const field *low,
                     const field *high);

#endif
