/* The footprint of a dilation or an erosion: a mask of the taps that count. */
#ifndef API_CALLS_FOOTPRINT_H
#define API_CALLS_FOOTPRINT_H

#include "api/calls/call.h"

/* After the filter is read: describes the footprint, if there is one. A call that has no filter
 * gets one of zeros. */
bool footprint_read(call *c);

/* After layout_read_filter(): checks the footprint against the window. */
bool footprint_check(const call *c);

/* Loads the footprint, and makes it the op's mask. */
bool footprint_load(call *c);

#endif
