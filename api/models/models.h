/* Stored pipelines. They are loaded before any thread starts, and never change. */
#ifndef API_MODELS_MODELS_H
#define API_MODELS_MODELS_H

#include "api/models/pipeline.h"

typedef struct model {
    const char *name;
    const char *version; /* the one that is served: "1", unless its folder has another number */
    pipeline pipeline;   /* compiled */
    tensor *outputs;     /* without data; a size may be SP_ANY_SIZE */
    const char *fault;   /* why it cannot be served, or NULL; with one it has no pipeline */
    struct model *next;
} model;

/* Returns the model of that name. If there is none or it has a fault, this sets the error
 * API_NOT_FOUND and returns NULL. */
const model *model_find(api_job *job, const model *models, text name);

#endif
