/* A pipeline applied to its inputs: first its shapes, then its plans, and then its values. */
#ifndef API_MODELS_EVALUATION_H
#define API_MODELS_EVALUATION_H

#include "api/models/outcome.h"

/* Works out every shape. `inputs` has a tensor for each of the pipeline's, which it must fit. */
bool evaluation_open(api_job *job, const pipeline *p, const tensor *inputs, evaluation *e);

/* Makes the results those of `steps`, under `names`, or under the steps' own if that is NULL. */
bool evaluation_want(evaluation *e, const step *const *steps, const char *const *names, int count);

/* Fails if a tensor of any step is larger than the limit on tensors. */
bool evaluation_check_sizes(const evaluation *e);

/* Plans the results. Fails if one needs a step that cannot run, or if the work or the memory is
 * past the limits. */
bool evaluation_plan(evaluation *e);

/* Loads the inputs, and gives the results their data. */
bool evaluation_run(evaluation *e);

#endif
