/* Stored pipelines. They are loaded before any thread starts, and never change. */
#ifndef API_MODELS_H
#define API_MODELS_H

#include "../pipeline/pipeline.h"

typedef struct model {
    const char *name;
    form body;         /* of a pipeline, but for its input */
    sp_plan **lenders; /* by step */
    double work;       /* of one run, at a typical size */
    /* Without data; -1 in a shape is any size. */
    tensor input, *outputs;
    int output_count;
    sp_layout order; /* that the lenders were planned for */
    struct model *next;
} model;

/* Loads the built-in models, and those in `folder` unless it is NULL, into `keeper`. They come out
 * sorted by name. */
bool models_load(api_config *config, const char *folder, arena *keeper, sp_error *error);

/* The exchange's error is a 404 if there is none. */
const model *model_find(exchange *x, text name);

/* Reads the model as a pipeline on `input`, which must have the shape that it declares. */
bool model_open(exchange *x, const model *m, const field *input, pipeline *p);

#endif
