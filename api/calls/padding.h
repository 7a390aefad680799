/* The `padding` object of a reply. */
#ifndef API_CALLS_PADDING_H
#define API_CALLS_PADDING_H

#include "api/calls/call.h"

#include <cJSON.h>

/* By sp_pad_mode and sp_fill; each list ends with NULL. */
extern const char *const padding_mode_words[];
extern const char *const padding_fill_words[];

cJSON *padding_to_json(const call *c);

/* What the op's padded cells hold: a number or a word. */
const char *padding_fill_text(arena *a, const sp_op *op);
void padding_add_fill(cJSON *parent, const char *name, const sp_op *op);

/* One axis of `op` alone, if its input had another size. */
bool padding_resolve_axis(sp_op op, int axis, int64_t input, sp_extent *extent_out);

/* How an axis's padding and output size come about, with the numbers put in, a step per line. */
cJSON *padding_formula(const call *c, int axis);

#endif
