/* The `quantization` object of a reply: what a kernel needs in order to compute a quantized op. */
#ifndef API_CALLS_QUANTIZATION_REPORT_H
#define API_CALLS_QUANTIZATION_REPORT_H

#include "api/calls/call.h"

#include <cJSON.h>

/* How many multipliers or float scales the call has: 0, 1, or one for each output channel. */
int64_t quantization_scale_count(const call *c);

/* Returns NULL if the call is not quantized. */
cJSON *quantization_to_json(const call *c);

#endif
