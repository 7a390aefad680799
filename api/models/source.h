/* What a reader of a model format is given. */
#ifndef API_MODELS_SOURCE_H
#define API_MODELS_SOURCE_H

#include "api/request/form.h"

/* The bytes, and the data, must last as long as the pipeline. */
typedef struct model_file {
    const char *field; /* the argument that errors name, such as "model" */
    text bytes;
    text data;             /* the file of external data; its `data` is NULL if there is none */
    const field *rounding; /* or NULL, for that of the format's own runtime */
} model_file;

#endif
