/* Shapes, and where a tensor's elements lie in memory. */
#ifndef SP_GRAPH_TENSOR_H
#define SP_GRAPH_TENSOR_H

#include "samepad/graph.h"

/* ---- Shapes ---- */

/* The number of elements, which sticks at SP_SIZE_LIMIT, or SP_ANY_SIZE if that is not known. */
int64_t sp_shape_count(const sp_shape *shape);
bool sp_shapes_equal(const sp_shape *a, const sp_shape *b);
int64_t sp_type_bytes(const sp_tensor_type *type); /* for a known shape */
sp_shape sp_unknown_sizes(int rank);
bool sp_broadcast(const sp_shape *a, const sp_shape *b, sp_shape *result_out, sp_error *error);

/* For messages: "[1, 3, -1]". */
typedef struct sp_shape_text {
    char text[SP_MAX_AXES * 22 + 3];
} sp_shape_text;
sp_shape_text sp_describe_shape(const sp_shape *shape);

/* ---- Storage ---- */

/* In elements: where the first one lies, and how far apart neighbours are along each axis. */
typedef struct sp_strides {
    int64_t first;
    int64_t steps[SP_MAX_AXES];
} sp_strides;

/* A tensor's axes, from the outermost in memory to the innermost. */
typedef struct sp_order {
    int axes[SP_MAX_AXES];
} sp_order;

/* A value during a run. */
typedef struct sp_tensor {
    const sp_tensor_type *type;
    char *data; /* its first element */
    int64_t steps[SP_MAX_AXES];
} sp_tensor;

sp_order sp_row_major(void);
sp_order sp_channels_last(int rank); /* axis 1 is the innermost */
/* The order of the largest steps first. A tensor that repeats elements counts as row-major. */
sp_order sp_order_of(const sp_shape *shape, const int64_t *steps);
/* Moves the axes whose bits are set to the end. */
sp_order sp_with_innermost(sp_order order, int rank, unsigned axes);

/* A tensor is dense if its elements fill a block of memory, with no negative step. */
sp_strides sp_dense_strides(const sp_shape *shape, sp_order order);
bool sp_is_dense_in(const sp_shape *shape, const int64_t *steps, sp_order order);
bool sp_is_dense(const sp_shape *shape, const int64_t *steps);
bool sp_same_steps(const sp_shape *shape, const int64_t *a, const int64_t *b);

/* The strides that give the same elements another shape, in the same row-major order. False if
 * there are none. The shapes are not empty. */
bool sp_reshape_strides(const sp_shape *from, const sp_strides *strides, const sp_shape *to,
                        sp_strides *strides_out);

/* A dense tensor as [outer][length][inner], where `length` spans some of its axes. */
typedef struct sp_runs_of {
    int64_t outer, length, inner;
} sp_runs_of;

/* False unless the axes whose bits are set lie side by side in memory. */
bool sp_find_runs(const sp_shape *shape, const int64_t *steps, unsigned axes, sp_runs_of *runs_out);

sp_tensor sp_row_major_tensor(const sp_tensor_type *type, const void *data);

#endif
