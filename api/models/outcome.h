/* What is known of a pipeline and of each of its steps, once the inputs are. */
#ifndef API_MODELS_OUTCOME_H
#define API_MODELS_OUTCOME_H

#include "api/calls/receptive_field.h"
#include "api/models/pipeline.h"

/* A step at these inputs' sizes. */
typedef struct outcome {
    /* As the user sees it, without data. It has a layout if its spatial axes are known. */
    tensor value;
    bool is_unknown; /* it follows an op that cannot run, so it has no shape, window or field */
    axes_form axes;  /* of a JSON step that has a form */
    /* The step's window, or NULL. Where the step has a `pad`, this call pads by it. A file's Pad
     * node of spatial axes alone has a window of one cell. */
    call *window;
    bool reports_padding;
    receptive_field field[SP_MAX_RANK]; /* into the first input, along each of its spatial axes */
} outcome;

typedef struct evaluation {
    api_job *job;
    const pipeline *p;
    tensor *inputs;         /* for each of the pipeline's */
    const tensor *omitted;  /* the first that the request left out, as declared, or NULL */
    sp_shape *shapes;       /* theirs in the graph */
    sp_inference inference; /* of each value of the graph */
    outcome *outcomes;      /* for each of the pipeline's steps */

    /* What a run computes: the pipeline's outputs, unless evaluation_want() says otherwise. */
    const step **wanted;
    tensor *results;
    int result_count;

    const sp_runtime *runtime;
    bool uses_compiled; /* the runtime is that of p->compiled */
} evaluation;

static inline const outcome *evaluation_outcome(const evaluation *e, const step *s)
{
    return &e->outcomes[s - e->p->steps];
}

#endif
