/* Reads a body of JSON steps into a pipeline. */
#ifndef API_MODELS_DEFINITION_H
#define API_MODELS_DEFINITION_H

#include "api/models/pipeline.h"

struct layer;

/* Reads everything but the tensors' values, and takes over the form. `stored` is NULL for a
 * pipeline that runs once. */
bool pipeline_read(api_job *job, form *body, const weights *stored, pipeline *p);

/* Reads a pipeline whose one step is `l`. What `body` holds besides the pipeline's own members
 * are that step's arguments. */
bool pipeline_read_layer(api_job *job, form *body, struct layer *l, pipeline *p);

#endif
