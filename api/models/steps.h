/* The kinds of step. */
#ifndef API_MODELS_STEPS_H
#define API_MODELS_STEPS_H

#include "api/models/entries.h"

/* Reads the arguments of a step whose input is set, into the node that computes it. `inputs` is the
 * node's array of inputs, and the first is filled in. */
enum { MOST_STEP_INPUTS = 5 };
bool step_read(reader *r, step *s, const field *op, entry *e, sp_node *node,
               sp_value inputs[MOST_STEP_INPUTS]);

/* Fails because `other` does not broadcast to `input`. */
bool step_refuse_other(api_job *job, const tensor *other, const tensor *input);

#endif
