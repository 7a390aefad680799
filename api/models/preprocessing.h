/* Turns a photograph of any size into a model's first input, as the model's `image` says. */
#ifndef API_MODELS_PREPROCESSING_H
#define API_MODELS_PREPROCESSING_H

#include "api/models/pipeline.h"

/* Takes `image` out of `body` into *image_out, which is zeroed if there is none. A tensor of that
 * name stays where it is. */
bool preprocessing_take(api_job *job, form *body, field *image_out);

/* Sets p->image from a field that preprocessing_take() gave. */
bool preprocessing_read(api_job *job, const field *image, pipeline *p);

/* If the pipeline has an `image` and `t` is a photograph, `t` becomes the pipeline's first input.
 * As for any tensor, its values are worked out when it is loaded. */
bool preprocessing_apply(api_job *job, const pipeline *network, tensor *t);

#endif
