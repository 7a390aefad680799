/* The JSON steps that are rows of the tables of operators. */
#ifndef API_MODELS_STEPS_OPERATOR_STEP_H
#define API_MODELS_STEPS_OPERATOR_STEP_H

#include "api/models/operators/operation.h"
#include "api/models/steps/draft.h"

/* Adds the step's nodes, and returns their output. The caller checks the builder. */
sp_value operator_step_read(draft *d, const operator_row *row);

#endif
