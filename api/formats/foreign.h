/* Formats that are not read, but are known well enough to be named in a refusal. */
#ifndef API_FORMATS_FOREIGN_H
#define API_FORMATS_FOREIGN_H

#include "api/request/job.h"

typedef struct foreign_format foreign_format;

/* Each returns NULL if it knows no such format. The second takes the name of a file in a zip. */
const foreign_format *foreign_find(text bytes);
const foreign_format *foreign_find_by_member(const char *path);

/* Fails with the format of the file called `name`, and what to send in its place. */
bool foreign_refuse(api_job *job, const char *name, const foreign_format *known);

#endif
