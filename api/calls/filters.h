/* Filters and structuring elements by name, such as "gaussian:7" or "disk:15". */
#ifndef API_CALLS_FILTERS_H
#define API_CALLS_FILTERS_H

#include "api/calls/ops.h"
#include "api/request/tensor.h"

/* Whether the field is a string that begins with one of the names. */
bool filter_is_named(const field *f);

/* Describes a filter of spatial axes alone. An element is 0 inside; outside it is -inf, or for an
 * integer type 1, which needs sp_op.footprint. */
bool filter_read_named(api_job *job, const field *f, const op_info *info, tensor *t);

/* Describes a named structuring element as a footprint, which is 1 inside and 0 outside. */
bool filter_read_named_footprint(api_job *job, const field *f, const op_info *info, tensor *t);

#endif
