/* A suite as C99 headers: a case.h for each case, and cases.h with a table of them all. */
#ifndef API_VECTORS_C_HEADERS_H
#define API_VECTORS_C_HEADERS_H

#include "api/base/writer.h"
#include "api/vectors/catalog.h"
#include "api/vectors/settings.h"

/* Writes the case.h of the case called `name`, and appends the case's row to `rows`. */
bool c_write_case(api_job *job, const char *name, const test_case *t, const case_settings *s,
                  writer *header, writer *rows);

/* Writes cases.h. `names` lists the cases. */
bool c_write_table(api_job *job, const char *const *names, int count, const catalog *tensors,
                   const writer *rows, writer *w);

#endif
