/* Reads one stored model from its files. */
#ifndef API_MODELS_LOADER_H
#define API_MODELS_LOADER_H

#include "api/models/folder.h"
#include "api/models/models.h"

typedef struct model_loader {
    api_job *job;     /* its arena is the one that the model lives in */
    const char *file; /* the file that an error is about */
    file_stamp stamp; /* of the files that have been read */
} model_loader;

/* Sets the model's pipeline, which is not yet compiled, and its version if its folder has one. */
bool loader_read_network(model_loader *l, const model_place *place, model *m);

/* The same from the text of a model.json, which must last and be followed by a NUL. */
bool loader_read_built_in(model_loader *l, text json, model *m);

/* Reads the folder's labels.txt, if it has one. */
bool loader_read_labels(model_loader *l, const char *folder, pipeline *p);

#endif
