/* What a request fixes of a case's sizes, through its tensors, through its dialect's arguments, or
 * through the names that a suite has for them in every dialect. */
#ifndef API_VECTORS_DEMANDS_H
#define API_VECTORS_DEMANDS_H

#include "api/vectors/sketch.h"

/* Sets the sketch's rank, axes, dtype, `asked`, has_bias and bounds. It takes out the fields that
 * only a suite has. */
bool demands_read(sketch *s);

/* Checks the described call against s->asked. */
bool demands_check(const sketch *s);

/* Where `d` has the size that an axis of the filter depends on, or NULL if the axis has one cell.
 * The filter is as it is sent. *per_group_out says whether that size is divided by the groups. */
int64_t *demands_filter_axis(const sketch *s, dimensions *d, int axis, bool *per_group_out);

#endif
