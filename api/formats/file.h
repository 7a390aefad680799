/* One named value, as a file or as typed text, in whichever format it proves to be. */
#ifndef API_FORMATS_FILE_H
#define API_FORMATS_FILE_H

#include "api/request/form.h"

/* For messages. */
#define FILE_FORMATS "a .npy, safetensors, PNG or JPEG file"

/* Whether the bytes begin as one of those formats does. */
bool file_is_binary(text bytes);

/* Adds a value as typed in a query or a form field: JSON, a bare word or a comma list. */
bool form_add_typed(api_job *job, form *f, const char *name, text value);

/* Adds the contents of a file: a binary tensor, an image, safetensors, or else a typed value. */
bool form_add_file(api_job *job, form *f, const char *name, text bytes);

#endif
