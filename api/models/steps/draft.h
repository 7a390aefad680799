/* One step while it is read. */
#ifndef API_MODELS_DRAFT_H
#define API_MODELS_DRAFT_H

#include "api/layers/layer.h"
#include "api/models/steps/reader.h"

enum { MOST_NODE_INPUTS = 5 };

typedef struct draft {
    reader *r;
    api_job *job;
    step *s;
    form *arguments;
    const layer *layer;                /* NULL unless the step is one */
    const dialect *dialect;            /* the one that reads the arguments */
    const step *source;                /* the one that it takes as its input */
    sp_shape shape;                    /* the input's, with all its axes */
    tensor input;                      /* the same as the user sees it */
    sp_node node;                      /* the next to be added */
    sp_value inputs[MOST_NODE_INPUTS]; /* that node's; the first is filled in */
} draft;

/* Adds d->node to the graph and returns its value. Then d->node is a new one that reads it. */
sp_value draft_add_node(draft *d);

/* Refuses an argument that is not in `names`, which ends with NULL. */
bool draft_allow(const draft *d, const char *const *names);

#endif
