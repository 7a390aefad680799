/* Files that the operator names, read once at start-up. */
#ifndef API_BASE_FILES_H
#define API_BASE_FILES_H

#include "api/base/text.h"

/* The whole file, followed by a NUL. The error names the path and the cause. */
bool file_read(arena *a, const char *path, text *contents_out, sp_error *error);

#endif
