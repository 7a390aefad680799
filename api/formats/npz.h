/* NumPy's .npz files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_NPZ_H
#define API_FORMATS_NPZ_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Adds each tensor of the zip archive called `name` to the form. */
bool npz_read(api_job *job, form *f, const char *name, text bytes);

/* Writes the tensors under their names, uncompressed, as numpy.savez() does. */
bool npz_write(api_job *job, writer *w, const tensor *tensors, int count);

#endif
