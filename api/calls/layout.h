/* Which axis of a call's tensors is which. */
#ifndef API_CALLS_LAYOUT_H
#define API_CALLS_LAYOUT_H

#include "api/calls/call.h"

/* The number of spatial axes, for an op that leaves it to its input. `data_format` may be NULL. */
bool layout_guess_rank(api_job *job, const tensor *input, const field *data_format, int *rank_out);

/* Sets the op's layout, batch, channels and input sizes. */
bool layout_read_input(call *c);

/* Sets the op's filter layout, kernel sizes, output channels and groups. */
bool layout_read_filter(call *c);

/* Describes c->output and c->indices, which leave out the axes that the input did. */
void layout_describe_output(call *c);

/* Leaves the tensor only its batch and channel axes, as a global pool may. */
void layout_drop_spatial_axes(tensor *t);

/* Such as "kH" or "out", for a filter of `rank` axes. */
const char *layout_filter_axis(const call *c, int rank, int axis);

/* A full shape has a batch axis and a channel axis. These convert between one and the tensor that a
 * user sees, which has a layout. */
sp_shape layout_full_shape(const tensor *t, int rank, sp_layout order);
tensor layout_describe(const char *name, sp_dtype dtype, const sp_shape *full, axes_form axes);

/* An output leaves out the axes that its input did, unless it has several channels. */
axes_form layout_form_of_output(axes_form input, const sp_shape *full);

#endif
