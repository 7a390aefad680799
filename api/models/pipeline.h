/* A pipeline: JSON steps, read as an sp_graph.
 *
 * Every value of the graph has a batch axis and a channel axis, though the user's tensors may leave
 * them out. A pipeline is read once, and may have sizes that are open. It does not change after it
 * is compiled; evaluation.h applies it to an input. */
#ifndef API_MODELS_PIPELINE_H
#define API_MODELS_PIPELINE_H

#include "api/calls/call.h"

/* A step, or a tensor that a step takes as its input. */
typedef struct step {
    int index;                    /* its place in the user's list, or -1 for a tensor */
    const char *name;             /* NULL if it has none */
    const char *op;               /* NULL for a tensor */
    const char *label;            /* for messages: "steps[2] (stem)" */
    const char *indices_variable; /* the second name that its line assigns to, or NULL */
    const char *variable;         /* what its line of code assigns it to, or NULL */
    sp_value value;
    axes_form axes;
    const struct step *input, *other; /* `other` is NULL unless it is a step too */
    const struct step *pool;          /* the one whose indices it unpools by, or NULL */
    sp_value operand;                 /* the second one of an arithmetic step, whatever it is */
    /* For a step that mixes cells, the call that gives its padding and checks its sizes. */
    call *window;
    bool reports_padding;
    bool drops_axes; /* its output is shown without the spatial axes, which have one cell */
} step;

/* A tensor of the request that the graph holds as a constant. */
typedef struct constant {
    field source;
    tensor values;
    sp_value value;
    const step *reader; /* the first, for messages */
    struct constant *next;
} constant;

typedef struct pipeline {
    sp_graph *graph; /* it lives in the arena */
    const struct dialect *dialect;
    sp_dtype dtype;
    int rank; /* spatial axes */
    const field *data_format;
    tensor input; /* as it was given when the pipeline was read */

    step *steps; /* the input comes first, and each reads only earlier ones */
    int count;
    const step **outputs; /* the last step, and then those named in `outputs` */
    int output_count;
    constant *constants;
} pipeline;

/* The weights of a stored model. Their names never clash with the pipeline's own. */
typedef struct weights {
    form tensors;
    const char *place; /* completes "the name of a tensor ..." */
} weights;

/* Reads `t` as an input of the pipeline's ops: sets its layout, its form and its full shape. */
bool pipeline_arrange(api_job *job, const pipeline *p, tensor *t, axes_form *form_out,
                      sp_shape *shape_out);

/* Returns the step's name for messages, such as "steps[2] (stem)". */
const char *pipeline_label(api_job *job, const step *s);

/* Says in the job's error which step it is about. Returns false. */
bool pipeline_name_step_in_error(api_job *job, const step *s);

/* Takes the step back out of the job's error, for a caller who sent no steps. Returns false. */
bool pipeline_withdraw_blame(api_job *job);

/* Sets the field of an error from the graph to the step whose label begins its message. Returns
 * false. */
bool pipeline_blame_node(api_job *job, const pipeline *p);

#endif
