/* The filter of a convolution or a matrix product, whatever its layout and type. */
#ifndef API_PORTS_WEIGHTS_H
#define API_PORTS_WEIGHTS_H

#include "api/ports/network.h"

/* A filter's axes fall into three blocks. */
enum { BLOCK_OUT, BLOCK_IN, BLOCK_TAPS, BLOCK_COUNT };

typedef struct filter_view {
    const tensor *values;
    int order[BLOCK_COUNT]; /* the blocks, from the slowest in memory to the fastest */
    int64_t sizes[BLOCK_COUNT], steps[BLOCK_COUNT]; /* by block */
    int first_tap_axis, tap_axes;
} filter_view;

/* False if the value has no constant filter. */
bool weights_view(const network *n, sp_value value, filter_view *out);

/* Whether a sample of two filters is alike but for a factor in each output channel, which folding a
 * batch norm or quantizing brings in. */
bool weights_are_alike(const filter_view *ours, const filter_view *theirs);

typedef struct weights_difference {
    bool has_other_shape;
    bool is_reordered;      /* the same values lie in other places */
    int64_t changed, first; /* output channels that no factor makes equal, and the first of them */
} weights_difference;

/* `unit` is the relative error that rounding may have given the weights. */
bool weights_compare(api_job *job, const filter_view *ours, const filter_view *theirs, double unit,
                     weights_difference *out);

#endif
