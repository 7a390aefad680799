/* The entries of a pipeline's `steps`. One that is a layer becomes an op with ordinary arguments.
 */
#ifndef API_MODELS_ENTRIES_H
#define API_MODELS_ENTRIES_H

#include "api/layers/layer.h"
#include "api/models/steps/reader.h"

typedef struct entry {
    form arguments;
    layer *layer;             /* NULL if the entry names its op */
    const char *name;         /* as given, or from the layer's label; NULL if there is neither */
    const field *data_format; /* the layer's, or NULL */
    sp_layout order;          /* what that means */
} entry;

/* Reads an object of arguments, a line of code, or a serialized Keras layer. Unless the pipeline
 * has a dialect yet, a layer gives it one. */
bool entry_read(reader *r, const field *f, entry *e);

/* Returns the spatial axes that the entry's op or layer is for, or 0 if it is for any. */
int entry_rank(const entry *e);

/* Gives the layer at `index`, if it is one, its op, its arguments, its name and its weights. The
 * pipeline's rank must be known. */
bool entry_expand(reader *r, entry *entries, int count, int index);

/* Sets *input and s->pool to the steps that assigned the variables which the layer reads. *input
 * comes as the step before. */
bool entry_follow_variables(reader *r, const entry *e, step *s, const step **input);

/* Refuses a layer whose data_format is not that of the step's input. */
bool entry_check_order(const reader *r, const entry *e, const step *s);

#endif
