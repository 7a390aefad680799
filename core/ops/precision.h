/* The types that are stored in 16 bits and computed in float32, and the precisions that round to
 * them. */
#ifndef SP_PRECISION_H
#define SP_PRECISION_H

#include "samepad/op.h"

enum { SP_PRECISION_COUNT = SP_PRECISION_TF32 + 1 };

static inline bool sp_is_short_float(sp_dtype dtype)
{
    return dtype == SP_FLOAT16 || dtype == SP_BFLOAT16;
}

/* Whether the precision rounds every float operand and result. */
static inline bool sp_rounds_values(sp_precision precision)
{
    return precision == SP_PRECISION_FLOAT16 || precision == SP_PRECISION_BFLOAT16;
}

/* The type that values of `dtype` are rounded to at this precision. */
static inline sp_dtype sp_value_type(sp_dtype dtype, sp_precision precision)
{
    if (!sp_rounds_values(precision) || sp_dtype_kind(dtype) != 'f')
        return dtype;
    return precision == SP_PRECISION_FLOAT16 ? SP_FLOAT16 : SP_BFLOAT16;
}

#endif
