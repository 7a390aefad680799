/* Arguments that give a size for each spatial axis. */
#ifndef API_CALLS_SIZES_H
#define API_CALLS_SIZES_H

#include "api/calls/call.h"

/* Reads one size for each spatial axis, each at least `least`. Leaves `sizes` alone if the argument
 * is absent and has no default. */
bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK]);

#endif
