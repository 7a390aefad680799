/* Which calls are quantized, and the element types of their tensors. */
#ifndef API_CALLS_QUANTIZED_TYPES_H
#define API_CALLS_QUANTIZED_TYPES_H

#include "api/calls/call.h"

/* Whether the op, on an input of this type, is quantized. That is so for every convolution and
 * average of int8, uint8 or int16, and for a max pool that has an argument of quantization or an
 * activation. */
bool quantized_types_apply(const call *c, sp_dtype input);

/* Once the op's dtype is set: chooses the types of the filter, the bias and the output. It is an
 * error if the dialect has no quantized calls. */
bool quantized_types_choose(call *c);

/* For a call that is not quantized: refuses any argument of quantization. */
bool quantized_types_refuse_arguments(const call *c);

#endif
