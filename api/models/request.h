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

/* Takes `model`, `model_data` and `rounding` out of `body`, and reads them. */
bool request_read_model(api_job *job, form *body, pipeline *p);

/* Takes a field that must be a file out of `body`. The bytes' `data` is NULL if it is absent. */
bool request_take_file(api_job *job, form *body, const char *name, text *bytes_out);

/* Fails if an input was left out. */
bool request_check_inputs(const evaluation *e);

#endif
