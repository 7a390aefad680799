/* Output size and padding along one axis: the only place where they are computed. */
#ifndef SP_GEOMETRY_H
#define SP_GEOMETRY_H

#include "samepad/op.h"

/* Checks axis number `index` of the op, and derives its sizes. */
typedef bool sp_shape_rule(const sp_op *op, int index, sp_extent *extent, sp_error *error);

sp_shape_rule sp_resolve_forward_axis, sp_resolve_transposed_axis, sp_resolve_adaptive_axis;

/* The most cells that sp_adaptive_window() gives for any index. */
int64_t sp_longest_adaptive_window(int64_t input, int64_t output);

#endif
