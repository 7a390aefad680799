/* Reads a quantized call's scales, zero points, rule and clamp into its op. */
#ifndef API_CALLS_QUANTIZATION_H
#define API_CALLS_QUANTIZATION_H

#include "api/calls/call.h"

/* Call it once the window, the padding and the activation are read. It makes the activation the
 * op's clamp, and a constant fill the input's zero point. sp_resolve() checks the ranges. */
bool quantization_read(call *c);

/* Whether a pool has one window, which is the whole input and no padding. */
bool call_covers_unpadded_input(const call *c);

#endif
