/* Reads a request about a whole network. */
#ifndef API_MODELS_REQUEST_H
#define API_MODELS_REQUEST_H

#include "api/models/evaluation.h"

/* Reads the `steps` or the `model` of `body`, unless the pipeline is a `stored` one. Then it reads
 * the inputs and `outputs`, and opens the evaluation. Any other field is an error.
 *
 * An input that is left out is a shape without values, if the model fixes all its sizes but the
 * batch. */
bool request_read_pipeline(api_job *job, const pipeline *stored, form *body, evaluation *e);

/* Fails if an input was left out. */
bool request_check_inputs(const evaluation *e);

#endif
