/* Reads a TFLite file as a pipeline. */
#ifndef API_MODELS_TFLITE_READER_H
#define API_MODELS_TFLITE_READER_H

#include "api/models/builder.h"
#include "api/models/source.h"

bool tflite_detect(text bytes);

/* Opens the builder, and adds the inputs, the layers and the outputs. */
bool tflite_read(api_job *job, const model_file *file, builder *b, pipeline *p);

#endif
