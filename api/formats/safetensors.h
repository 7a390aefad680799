/* safetensors files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_SAFETENSORS_H
#define API_FORMATS_SAFETENSORS_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

bool safetensors_detect(text bytes);
/* Adds each tensor of the file called `name` to the form. */
bool safetensors_read(api_job *job, form *f, const char *name, text bytes);
void safetensors_write(writer *w, const tensor *tensors, int count);

#endif
