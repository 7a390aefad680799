/* One call of one op: its arguments as a dialect names them, and the neutral op that they mean. */
#ifndef API_CALLS_CALL_H
#define API_CALLS_CALL_H

#include "api/calls/dialect.h"
#include "api/request/tensor.h"

typedef struct call {
    api_job *job;
    const op_info *info;
    const struct dialect *dialect;
    const parameter *parameters[ROLE_COUNT]; /* NULL where the op has none in this dialect */
    const field *args[ROLE_COUNT];           /* NULL where absent or null */

    tensor input, filter, bias;   /* the last two have no name if absent */
    bool has_batch, has_channels; /* whether the input spells out these axes */
    bool returns_indices;
    bool follows_dialect; /* its arguments are the dialect's, whose rules for sizes apply */

    sp_op op;
    sp_geometry geometry;
    const char *mode; /* the padding that was asked for, as replies name it */
    tensor output, indices;
    sp_plan *plan;
} call;

/* The number of taps in one window, over all the channels that it reads. */
double call_taps(const call *c);

/* What the request, or else the dialect, calls the argument. NULL if the op has none. */
const char *call_argument_name(const call *c, role r);

#endif
