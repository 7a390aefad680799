/* Stored pipelines. They are loaded before any thread starts, and never change. */
#ifndef API_MODELS_H
#define API_MODELS_H

#include "../pipeline/pipeline.h"

typedef struct model {
    const char *name;
    pipeline pipeline; /* compiled; its input is the declared one */
    tensor *outputs;   /* without data; a size may be SP_ANY_SIZE */
    struct model *next;
} model;

/* Loads the built-in models, and those in `folder` unless it is NULL, into `model_arena`. They come
 * out sorted by name. */
bool models_load(api_config *config, const char *folder, arena *model_arena, sp_error *error);

/* The exchange's error is a 404 if there is none. */
const model *model_find(exchange *x, text name);

#endif
