/* The keywords with which a layer declares its weights: channels, kernel size and bias. */
#ifndef API_CALLS_WEIGHTS_H
#define API_CALLS_WEIGHTS_H

#include "api/calls/call.h"

/* After layout_read_input(): if the call has no filter, gives it the shape that the keywords
 * declare, and no values. It is an error if they declare none. */
bool weights_imply_filter(call *c);

/* Checks the keywords against the input, the filter and the bias. */
bool weights_check_keywords(const call *c);

#endif
