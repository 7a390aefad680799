/* The types and layouts in which an op's tensors are stored. */
#ifndef SP_OPERANDS_H
#define SP_OPERANDS_H

#include "samepad/op.h"

/* The type of `operand`, one of a quantized op's four, if it has none of its own. */
sp_dtype sp_quantized_dtype(const sp_op *op, const sp_operand *operand);

#endif
