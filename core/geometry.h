/* Output size and padding along one axis: the only place where they are computed. */
#ifndef SP_GEOMETRY_H
#define SP_GEOMETRY_H

#include "samepad.h"

bool sp_resolve_axis(const sp_op *op, int index, sp_extent *extent_out, sp_error *error);

/* What a position holds when it holds no input cell. */
enum { SP_CONSTANT_CELL = -1, SP_IGNORED_CELL = -2 };

/* The input cell that `position` shows on an axis of `input` cells, where position 0 is the first
 * of them and the padding ends `after` cells past the last. */
int64_t sp_locate(int64_t position, int64_t input, int64_t after, sp_fill fill);

#endif
