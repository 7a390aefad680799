/* Reads a call's arguments as the rows of its dialect's table describe them. */
#ifndef API_FRAMEWORKS_ARGUMENTS_H
#define API_FRAMEWORKS_ARGUMENTS_H

#include "api/calls/sizes.h"
#include "api/request/arguments.h"

/* Reads the kernel, the stride and the dilation. If the op has a filter, a kernel argument is only
 * checked against it. */
bool read_window(call *c);

/* Reads what is left after the window and the padding: ceil mode, the divisor, the power, a max
 * pool's rules, and what padded cells hold. */
bool read_options(call *c);

/* Reads the cells that a transposed convolution adds at the end of each axis. */
bool read_output_padding(call *c);

/* Sets the op's pad_mode from the argument's keyword, or from its default. */
bool read_pad_mode(call *c, role r);

/* Makes the padding explicit. Axis i gets values[i x step] and values[i x step + after]. */
bool set_pads(call *c, const int64_t *values, int step, int after);

/* Makes room for a whole stride per input cell in an unpadded transposed convolution, even where
 * the window is shorter. The layers of Keras and MindSpore do so. */
void extend_to_whole_strides(call *c);

/* Fails with "NAME must be RULE in the D dialect, got VALUE". */
bool refuse_in_dialect(call *c, role r, const char *rule);

#endif
