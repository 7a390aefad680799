/* A pipeline applied to one input: first its shapes, then its plans, and then its values. */
#ifndef API_MODELS_EVALUATION_H
#define API_MODELS_EVALUATION_H

#include "api/calls/receptive_field.h"
#include "api/models/pipeline.h"

/* A step at this input's sizes. */
typedef struct outcome {
    tensor value; /* as the user sees it, without data */
    axes_form axes;
    call *window; /* NULL if the step has none */
    receptive_field field[SP_MAX_RANK];
} outcome;

typedef struct evaluation {
    api_job *job;
    const pipeline *p;
    tensor input;
    sp_shape shape;    /* the input's, with all its axes */
    outcome *outcomes; /* for each of the pipeline's steps */
    tensor *results;   /* for each of its outputs, under the name that replies give it */
    sp_runtime *runtime;
} evaluation;

/* Works out every shape. The input must fit the one that the pipeline was read with. */
bool evaluation_open(api_job *job, const pipeline *p, const tensor *input, evaluation *e);

/* Fails if a tensor of any step is larger than the limit on tensors. */
bool evaluation_check_sizes(const evaluation *e);

/* Plans a compiled pipeline. Fails if its work or its memory is past the limits. */
bool evaluation_plan(evaluation *e);

/* Loads the input, and gives the results their data. */
bool evaluation_run(evaluation *e);

static inline const outcome *evaluation_outcome(const evaluation *e, const step *s)
{
    return &e->outcomes[s - e->p->steps];
}

#endif
