/* Converts elements as a cast node does. */
#ifndef SP_GRAPH_CONVERSIONS_H
#define SP_GRAPH_CONVERSIONS_H

#include "samepad/op.h"

static inline bool sp_is_byte(sp_dtype dtype)
{
    return dtype == SP_INT8 || dtype == SP_UINT8;
}

/* The type in which a node computes on values of `dtype`. */
sp_dtype sp_lane_type(sp_dtype dtype, sp_precision precision);

sp_scalar sp_cast_scalar(sp_dtype to, sp_dtype from, sp_scalar value);

/* It cannot be stopped. The two may overlap only if their types are the same. */
void sp_convert_run(sp_dtype to_type, void *to, sp_dtype from_type, const void *from,
                    int64_t count);

#endif
