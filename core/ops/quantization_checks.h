/* Which quantized ops are valid. */
#ifndef SP_QUANTIZATION_CHECKS_H
#define SP_QUANTIZATION_CHECKS_H

#include "samepad/op.h"

/* Any op may be passed. One that is not quantized must have no parameters. */
bool sp_check_quantization(const sp_op *op, int64_t out_channels, sp_error *error);

#endif
