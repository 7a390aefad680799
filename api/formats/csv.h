/* Tensors as text: a row of numbers on each line, and blank lines between planes. The reader keeps
 * pointers into the text that it is given. */
#ifndef API_FORMATS_CSV_H
#define API_FORMATS_CSV_H

#include "api/formats/csv_style.h"
#include "api/request/tensor.h"

/* Checks every cell, and describes `t`, whose name is set. Its shape has no axis of size 1, unless
 * it holds one number. If it holds `expected_count` numbers, its lines may differ in length, and
 * then it has one axis. That count is -1 if none is expected. */
bool csv_read(api_job *job, tensor *t, text file, decimal_mark stated, int64_t expected_count);

#endif
