/* Writes a translation as a Python function from NumPy arrays to one, all in the call's own
 * layouts. Nothing of the request but numbers and known words reaches it. */
#ifndef API_FRAMEWORKS_SCRIPT_H
#define API_FRAMEWORKS_SCRIPT_H

#include "api/frameworks/translation.h"

const char *script_write(translation *t);

/* For np.transpose: from the call's tensor, with all its axes, to the target's. Both return the
 * number of axes. */
int script_input_order(const translation *t, int64_t order[TENSOR_MAX_RANK]);
int script_filter_order(const translation *t, int64_t order[TENSOR_MAX_RANK]);

/* ---- For frameworks ---- */

void script_line(translation *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Lists the function's parameters: the call's tensors. Returns how many. */
enum { MOST_OPERANDS = 4 };
int script_operands(const translation *t, const char *names[MOST_OPERANDS]);

/* ", w" with the name of the op's filter or indices, or "" if it has neither. */
const char *script_filter_argument(const translation *t);

/* The op's arguments as "a=[1, 2], b=True", with lists between the two `brackets`. */
const char *script_arguments(const translation *t, const char brackets[2]);

/* As Python reads it. */
const char *script_number(const translation *t, sp_scalar value);

/* "left, right, top, bottom": the last axis first. */
const char *script_sides_reversed(const translation *t, const sides *s);

/* The numbers of the spatial axes, as a tuple. */
const char *script_spatial_axes(const translation *t, sp_layout layout);

/* Pads by picking cells, for any fill but a constant. `pick` is a function of a tensor, NumPy
 * indices and an axis. */
const char *script_gather(translation *t, const char *x, const sides *s, sp_fill fill,
                          const char *pick);

#endif
