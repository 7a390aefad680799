/* Reads a call's arguments as the rows of its dialect's table describe them. */
#ifndef API_FRAMEWORKS_ARGUMENTS_H
#define API_FRAMEWORKS_ARGUMENTS_H

#include "api/calls/call.h"
#include "api/request/arguments.h"

/* Reads the kernel, the stride and the dilation. If the op has a filter, a kernel argument is only
 * checked against it. */
bool read_window(call *c);

/* Reads what is left after the window and the padding: ceil mode, the divisor, a max pool's rules,
 * the output padding and what padded cells hold. */
bool read_options(call *c);

/* Reads one size for each spatial axis, each at least `least`. Leaves `sizes` alone if the argument
 * is absent and has no default. */
bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK]);

/* Sets the op's pad_mode from the argument's keyword, or from its default. */
bool read_pad_mode(call *c, role r);

/* Makes the padding explicit. Axis i gets values[i x step] and values[i x step + after]. */
bool set_pads(call *c, const int64_t *values, int step, int after);

/* Fails with "NAME must be RULE in the D dialect, got VALUE". */
bool refuse_in_dialect(call *c, role r, const char *rule);

#endif
