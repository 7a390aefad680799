/* A compiled model has packed its filters, and would hold each of them twice. Only requests that
 * look inside it need them as its files had them, so a large model reads those again instead. */
#ifndef API_MODELS_SPARE_WEIGHTS_H
#define API_MODELS_SPARE_WEIGHTS_H

#include "api/models/folder.h"
#include "api/models/pipeline.h"

/* Frees a compiled pipeline's large filters, if that is worth it. `stamp` is the one that
 * loader_read_network() left. See pipeline_with_weights(). */
bool spare_weights_drop(api_job *job, const model_place *place, file_stamp stamp, pipeline *p);

#endif
