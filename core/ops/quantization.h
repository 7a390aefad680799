/* Reads the parameters of a quantized op. */
#ifndef SP_QUANTIZATION_H
#define SP_QUANTIZATION_H

#include "samepad/op.h"

static inline bool sp_is_quantized(const sp_op *op)
{
    return op->quantization.rounding != SP_UNQUANTIZED;
}

/* It is 0 if there is none. */
static inline int32_t sp_integer_of(sp_channel_integers integers, int64_t channel)
{
    return integers.count == 0 ? 0 : integers.values[integers.count == 1 ? 0 : channel];
}

static inline float sp_scale_or_one(float scale)
{
    return scale == 0 ? 1 : scale;
}

/* It is 1 if there is none. */
static inline float sp_filter_scale_of(const sp_quantization *q, int64_t channel)
{
    sp_channel_floats scales = q->filter_scales;
    return scales.count == 0 ? 1 : scales.values[scales.count == 1 ? 0 : channel];
}

#endif
