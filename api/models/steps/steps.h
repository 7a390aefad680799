/* The kinds of step. */
#ifndef API_MODELS_STEPS_H
#define API_MODELS_STEPS_H

#include "api/models/steps/entries.h"

/* Reads the op and the arguments of the builder's current step, and adds its nodes to the graph.
 * The caller checks the builder. */
bool step_read(reader *r, const step *input, entry *e, sp_value *value_out);

#endif
