/* Which axis of a call's tensors is which. */
#ifndef API_LAYOUT_H
#define API_LAYOUT_H

#include "call.h"

/* Sets the op's layout, batch, channels and input sizes. */
bool layout_read_input(call *c);

/* Sets the op's filter layout, kernel sizes, output channels and groups. */
bool layout_read_filter(call *c);

/* Describes c->output and c->indices, which leave out the axes that the input did. */
void layout_describe_output(call *c);

/* Such as "kH" or "out", for a filter of `rank` axes. */
const char *layout_filter_axis(const call *c, int rank, int axis);

/* Such as "NHWC" or "CHW". */
const char *layout_name(arena *a, int rank, sp_layout order, bool has_batch, bool has_channels);

#endif
