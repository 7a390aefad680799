/* How a port's window may differ from ours, in the words of a diagnosis of one call. */
#ifndef API_PORTS_GEOMETRY_H
#define API_PORTS_GEOMETRY_H

#include "api/calls/call.h"

#include <cJSON.h>

/* Gives `c` the sizes of `input`, which has a batch and a channel axis. False if it cannot take
 * them, which is no error. */
bool geometry_resize(call *c, const tensor *input);

/* The usual mistakes: the other ceil mode, divisor or fill, and each framework's way to pad. */
enum { GEOMETRY_VARIANTS = 15 };

/* These give the op that the port would have, and add its causes to `causes` unless that is NULL.
 * They return false if the op would not differ from that of `c`. */
bool geometry_vary(const call *c, int variant, sp_op *op_out, cJSON *causes);
bool geometry_adopt(const call *c, const call *theirs, sp_op *op_out, cJSON *causes);

/* Adds the causes that make `theirs` the output of `c`, whose tensors have values, if any do. */
bool geometry_diagnose(call *c, const tensor *theirs, const field *tolerance, cJSON *causes);

#endif
