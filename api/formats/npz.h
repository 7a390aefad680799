/* NumPy's .npz files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_NPZ_H
#define API_FORMATS_NPZ_H

#include "api/formats/zip.h"
#include "api/request/tensor.h"

/* Adds each tensor of the zip archive called `name` to the form. */
bool npz_read(api_job *job, form *f, const char *name, text bytes);

/* The members of an archive of the tensors, named as numpy.savez() names them. NULL on failure. */
const zip_member *npz_members(api_job *job, const tensor *tensors, int count);

#endif
