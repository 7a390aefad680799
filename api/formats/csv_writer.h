/* A tensor as comma-separated text. */
#ifndef API_FORMATS_CSV_WRITER_H
#define API_FORMATS_CSV_WRITER_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Axes of size 1 are left out. Of the others, the last runs along a line, unless it is the only
 * one. One blank line separates planes, two separate blocks of planes, and so on. */
bool csv_write(api_job *job, writer *w, const tensor *t);

#endif
