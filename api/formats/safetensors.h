/* safetensors files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_SAFETENSORS_H
#define API_FORMATS_SAFETENSORS_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Whether the bytes begin as a safetensors file does. */
bool safetensors_detect(text bytes);
/* Adds each tensor of the file called `name` to the form. */
bool safetensors_read(api_job *job, form *f, const char *name, text bytes);

/* Writes the tensors under their names. Their data must last as long as the writer. */
void safetensors_write(writer *w, const tensor *tensors, int count);

#endif
