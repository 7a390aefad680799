/* The ops that have a route. */
#ifndef API_CALLS_OPS_H
#define API_CALLS_OPS_H

#include "api/base/text.h"

/* Bits, so that a table can name several. */
enum op_family {
    CONV = 1 << 0,
    DEPTHWISE = 1 << 1,
    TRANSPOSED = 1 << 2,
    MAX_POOL = 1 << 3,
    AVG_POOL = 1 << 4,
    DILATION = 1 << 5,
    EROSION = 1 << 6,

    FORWARD_CONVS = CONV | DEPTHWISE,
    CONVS = FORWARD_CONVS | TRANSPOSED,
    POOLS = MAX_POOL | AVG_POOL,
    MORPHOLOGY = DILATION | EROSION,
    ALL_FAMILIES = CONVS | POOLS | MORPHOLOGY,
};

typedef struct op_info {
    const char *name;
    unsigned family;
    sp_kind kind;
    int rank;
} op_info;

extern const op_info ops[]; /* ends with a NULL name */

const op_info *op_find(text name);
const op_info *op_of_kind(sp_kind kind, int rank); /* a convolution or a pool */

#endif
