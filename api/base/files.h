/* Files that are named on the command line. No request over HTTP can name one. */
#ifndef API_BASE_FILES_H
#define API_BASE_FILES_H

#include "api/base/text.h"

#include <stdio.h>

/* The whole file, followed by a NUL. The error names the path and the cause. */
bool file_read(arena *a, const char *path, text *contents_out, sp_error *error);

/* The same for a file that is open already, which the error calls `name`. */
bool file_read_stream(arena *a, FILE *file, const char *name, text *contents_out, sp_error *error);

#endif
