/* Reads ONNX files. These are a row of the table in model_file.c. */
#ifndef API_MODELS_ONNX_READER_H
#define API_MODELS_ONNX_READER_H

#include "api/models/builder.h"
#include "api/models/source.h"

bool onnx_read(api_job *job, const model_file *file, builder *b, pipeline *p);

#endif
