/* Reads a model file of any format into a pipeline. No path is opened here. */
#ifndef API_MODELS_MODEL_FILE_H
#define API_MODELS_MODEL_FILE_H

#include "api/models/pipeline.h"
#include "api/models/source.h"

/* Whether the bytes begin as a model file does. */
bool model_file_detect(text bytes);

/* Whether a pipeline that is read from these bytes points into them. */
bool model_file_is_borrowed(text bytes);

/* Sets *name_out to the name of the file of external data that belongs beside the model, or to
 * NULL. A name that is not that of a plain file in the model's own folder is an error. */
bool model_file_name_data(api_job *job, text bytes, const char **name_out);

bool model_file_read(api_job *job, const model_file *file, pipeline *p);

#endif
