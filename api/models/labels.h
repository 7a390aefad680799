/* The names of a classifier's classes, from a text file with one on each line. */
#ifndef API_MODELS_LABELS_H
#define API_MODELS_LABELS_H

#include "api/request/form.h"

typedef struct labels {
    const char **names; /* in UTF-8 */
    int64_t count;      /* 0 if the model has no labels */
    const char *fault;  /* why its labels could not be read, or NULL */
} labels;

/* The names are copied into the job's arena. */
bool labels_read(api_job *job, text file, labels *labels_out);

/* Reads a request's field: such a file, or a JSON list of strings. `f` may be NULL. */
bool labels_read_field(api_job *job, const field *f, labels *labels_out);

#endif
