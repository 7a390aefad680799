/* Arguments that several dialects read alike. An absent argument leaves the op as it is. */
#ifndef API_FRAMEWORKS_ARGUMENTS_H
#define API_FRAMEWORKS_ARGUMENTS_H

#include "api/calls/call.h"
#include "api/request/arguments.h"

/* One size per spatial axis, each at least `least`. */
bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK]);

/* The kernel, stride and dilation. A pool's stride defaults to its kernel if `pools_tile`; a
 * filter's kernel is only checked. */
bool read_window(call *c, bool pools_tile);

/* Sets the op's pad_mode from one of `words`, which map to `modes`. */
bool read_pad_mode(call *c, role r, const char *const *words, const sp_pad_mode *modes);

/* Makes the padding explicit. Axis i gets values[i x step] and values[i x step + after]. */
bool set_pads(call *c, const int64_t *values, int step, int after);

/* Each must be below its axis's stride or dilation. */
bool read_output_padding(call *c);

/* Sets the op's fill from count_include_pad. */
bool read_count_include_pad(call *c, bool by_default);

bool require(call *c, role r);

/* Fails with "NAME must be RULE in the D dialect, got VALUE". */
bool refuse_in_dialect(call *c, role r, const char *rule);

#endif
