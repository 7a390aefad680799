/* NumPy's .npy files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_NPY_H
#define API_FORMATS_NPY_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

bool npy_detect(text bytes);
bool npy_read(api_job *job, tensor *t, text bytes);
void npy_write(writer *w, const tensor *t);

#endif
