/* The kinds of step. */
#ifndef API_MODELS_STEPS_H
#define API_MODELS_STEPS_H

#include "api/models/entries.h"

/* Reads the arguments of a step whose input is set, and adds its nodes to the graph. The caller
 * checks the graph. */
bool step_read(reader *r, step *s, const field *op, entry *e, sp_precision precision);

/* Fails because `other` does not broadcast to `input`. */
bool step_refuse_other(api_job *job, const tensor *other, const tensor *input);

#endif
