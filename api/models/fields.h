/* Follows the spatial axes of a pipeline's first input through its graph. */
#ifndef API_MODELS_FIELDS_H
#define API_MODELS_FIELDS_H

#include "api/models/outcome.h"

/* Gives each outcome its receptive field, and each of a file's a layout, where they are known. */
bool fields_trace(evaluation *e);

/* A step has no field if it does not depend on the first input, or if its cells do not lie a fixed
 * stride apart in it, as after a reshape that merges height and width. */
static inline bool fields_are_known(const outcome *o)
{
    return o->field[0].size > 0;
}

#endif
