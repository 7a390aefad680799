/* NumPy's .npy files. The reader keeps pointers into the bytes that it is given. */
#ifndef API_FORMATS_NPY_H
#define API_FORMATS_NPY_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Whether the bytes begin as a .npy file does. */
bool npy_detect(text bytes);

/* NumPy has no bfloat16. */
bool npy_can_hold(sp_dtype dtype);

/* Describes `t`, whose name is set, from the header. tensor_load() reads its values. */
bool npy_read(api_job *job, tensor *t, text bytes);

/* Reads only the header, which `bytes` begin with, and gives its size. If the type is not one of
 * ours, this sets t->unknown_type and reads no further. */
bool npy_read_header(api_job *job, tensor *t, text bytes, size_t *size_out);

/* Writes a file of version 1.0. The tensor's data must last as long as the writer. */
void npy_write(writer *w, const tensor *t);

#endif
