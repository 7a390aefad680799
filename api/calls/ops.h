/* The table of the ops that have a route. */
#ifndef API_CALLS_OPS_H
#define API_CALLS_OPS_H

#include "api/base/text.h"

/* A family is one op at all its ranks. These are bits, so that a row of a table can name several.
 */
enum op_family {
    CONV = 1 << 0,
    DEPTHWISE = 1 << 1,
    TRANSPOSED = 1 << 2,
    MAX_POOL = 1 << 3,
    AVG_POOL = 1 << 4,
    DILATION = 1 << 5,
    EROSION = 1 << 6,
    SEPARABLE = 1 << 7,
    LP_POOL = 1 << 8,
    ADAPTIVE_AVG = 1 << 9,
    ADAPTIVE_MAX = 1 << 10,
    GLOBAL_AVG = 1 << 11,
    GLOBAL_MAX = 1 << 12,
    UNPOOL = 1 << 13,

    FORWARD_CONVS = CONV | DEPTHWISE,
    CONVS = FORWARD_CONVS | TRANSPOSED,
    CONV_LAYERS = CONVS | SEPARABLE,
    PER_CHANNEL_CONVS = DEPTHWISE | SEPARABLE, /* the first stage has a group for each channel */
    POOLS = MAX_POOL | AVG_POOL,
    ADAPTIVE_POOLS = ADAPTIVE_AVG | ADAPTIVE_MAX,
    GLOBAL_POOLS = GLOBAL_AVG | GLOBAL_MAX,
    MORPHOLOGY = DILATION | EROSION,
    AVERAGES = AVG_POOL | ADAPTIVE_AVG | GLOBAL_AVG,
    QUANTIZED_FAMILIES = CONVS | MAX_POOL | AVERAGES,
    ALL_FAMILIES = (UNPOOL << 1) - 1,
};

/* The facts that the ops of one family share. */
typedef struct op_traits {
    const char *name;        /* of the family, as /v1/ops gives it */
    sp_fill default_fill;    /* what padded cells hold; a constant is 0 */
    int filter_channel_axes; /* how many axes a filter has besides its taps; 0 without a filter */
    /* The names of those axes when the filter has its taps first, and when it has them last. */
    const char *axes_after_taps[2], *axes_before_taps[2];
    /* How one output is written as arithmetic: what opens it, what stands between two taps, and
     * what stands between a cell and its weight. */
    struct {
        const char *open, *between, *with_weight;
    } arithmetic;
} op_traits;

typedef struct op_info {
    const char *name;
    unsigned family;
    sp_kind kind;
    int rank; /* the number of spatial axes, or 0 if the input decides */
    const op_traits *traits;
} op_info;

extern const op_info ops[]; /* ends with a NULL name */

/* Returns NULL if no op has the name. */
const op_info *op_find(text name);

/* Returns the first op of that kind and rank, which must exist. */
const op_info *op_of_kind(sp_kind kind, int rank);

#endif
