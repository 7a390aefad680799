/* The list of frameworks, and reading a request as a call in one of their dialects. */
#ifndef API_FRAMEWORKS_FRAMEWORKS_H
#define API_FRAMEWORKS_FRAMEWORKS_H

#include "api/frameworks/translation.h"

enum { DIALECT_COUNT = 5 };
/* The first one's dialect is the default. */
extern const framework *const frameworks[DIALECT_COUNT];

/* Reads the name of a dialect. Without a field, *chosen stays as it is. */
bool dialect_read(api_job *job, const field *f, const dialect **chosen);

/* Reads a call's arguments. Every field of `f` must be one. The sizes may be SP_ANY_SIZE. */
bool call_read(api_job *job, const op_info *info, const dialect *d, const form *f, call *c);

/* Reads the arguments, checks the sizes, and works out the padding and the output. */
bool call_describe(api_job *job, const op_info *info, const dialect *d, const form *f, call *c);

#endif
