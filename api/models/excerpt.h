/* Gives a pipeline's weights and windows at the sizes of an evaluation. */
#ifndef API_MODELS_EXCERPT_H
#define API_MODELS_EXCERPT_H

#include "api/models/evaluation.h"

/* Gives a static value, such as a step's filter, with its data. */
bool excerpt_fetch(const evaluation *e, sp_value value, tensor *values_out);

/* Gives the step's window as a call on `input`, which is loaded, with its filter and bias, ready
 * for call_plan(). */
bool excerpt_call(const evaluation *e, const step *s, const tensor *input, call *call_out);

#endif
