/* One call of one op: its arguments as a dialect names them, and the neutral op that they mean. */
#ifndef API_CALLS_CALL_H
#define API_CALLS_CALL_H

#include "api/calls/activation.h"
#include "api/calls/dialect.h"
#include "api/request/tensor.h"

typedef struct call {
    api_job *job;
    const op_info *info;
    const struct dialect *dialect;
    const parameter *parameters[ROLE_COUNT]; /* NULL where the op has none in this dialect */
    const field *args[ROLE_COUNT];           /* NULL where absent or null */

    tensor input, filter, bias; /* the last two have no name if absent */
    tensor *sent_filter;        /* what `filter` rearranges for the library, or NULL */
    tensor footprint;           /* which taps of a dilation or an erosion count; likewise */
    tensor places;              /* where unpooling puts each input cell; likewise */
    bool implies_filter;        /* no filter was given, and other arguments gave its shape */
    bool lacks_scales;          /* such a call gave only the output's scale, so the others are 1 */
    bool is_flat;               /* no filter was given, and a footprint stands for one of zeros */
    bool has_batch, has_channels; /* whether the input spells out these axes */
    bool returns_indices;
    bool drops_axes;      /* a global pool's output leaves out the spatial axes */
    bool follows_dialect; /* its arguments are the dialect's, whose rules for sizes apply */

    sp_op op;
    sp_geometry geometry;
    const char *mode; /* the padding that was asked for, as replies name it */
    /* The second stage of a separable convolution, or NULL. It has the bias. The op, the geometry
     * and the filter above are then the depthwise stage's. */
    struct call *pointwise;
    const activation *activation; /* applied last, or NULL; a quantized op has it as its clamp */
    tensor output, indices;       /* of the whole call */
    sp_plan *plan;
} call;

static inline bool call_is_quantized(const call *c)
{
    return c->op.quantization.rounding != SP_UNQUANTIZED;
}

/* The most taps that one window has, over all the channels that it reads. */
double call_taps(const call *c);

/* What the request, or else the dialect, calls the argument. NULL if the op has none. */
const char *call_argument_name(const call *c, role r);

/* Makes `t` the call's filter, as if the request had held it. */
bool call_supply_filter(call *c, const tensor *t);

#endif
