/* Reads the stored models. */
#ifndef API_MODELS_LOAD_H
#define API_MODELS_LOAD_H

#include "api/models/models.h"

/* Loads the built-in models, and those in `folder` unless it is NULL, into `model_arena`. They come
 * out as a list, sorted by name, in which one that is a file alone may have a fault. `threads` is
 * how many are likely to run a model. */
bool models_load(const char *folder, int threads, arena *model_arena, const model **models_out,
                 sp_error *error);

/* Loads only the model whose own folder is `folder`. */
bool models_load_one(const char *folder, int threads, arena *model_arena, const model **model_out,
                     sp_error *error);

#endif
