/* The bytes of an ONNX file, and the name of the file of external data beside it. */
#ifndef API_MODELS_ONNX_FILE_H
#define API_MODELS_ONNX_FILE_H

#include "api/request/job.h"

struct Onnx__Model;

bool onnx_detect(text bytes);

/* The model lives in the arena, has a graph, and holds no pointer into `bytes`. */
bool onnx_parse(api_job *job, text bytes, const struct Onnx__Model **model_out);

/* Sets *location_out to where the model says that its external data is, or to NULL. It is not
 * checked. More than one location is an error. */
bool onnx_locate_data(api_job *job, const struct Onnx__Model *parsed, const char **location_out);

/* As model_file_name_data(). */
bool onnx_name_data(api_job *job, text bytes, const char **name_out);

#endif
