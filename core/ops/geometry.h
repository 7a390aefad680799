/* Output size and padding along one axis: the only place where they are computed. */
#ifndef SP_GEOMETRY_H
#define SP_GEOMETRY_H

#include "samepad.h"

bool sp_resolve_axis(const sp_op *op, int index, sp_extent *extent_out, sp_error *error);

#endif
