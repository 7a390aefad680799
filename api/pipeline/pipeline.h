/* A chain of ops. It is read, then planned and held against the limits, and only then run. */
#ifndef API_PIPELINE_H
#define API_PIPELINE_H

#include "../call.h"
#include "../reach.h"

#include <cJSON.h>

enum { NORM_SCALE, NORM_BIAS, NORM_MEAN, NORM_VARIANCE, NORM_TENSORS };

typedef struct batch_norm {
    tensor tensors[NORM_TENSORS]; /* without a name if absent */
    double epsilon;
} batch_norm;

/* A step, or a tensor that a step reads. */
typedef struct node {
    const char *name; /* NULL if it has none */
    const char *op;   /* NULL for a tensor that was sent */
    int step;         /* its place in `steps` */
    tensor value;  /* described as the user sees it; `data` is in the order that `swapped` says */
    tensor *given; /* a tensor that was sent */
    struct node *input, *other;
    call *call; /* NULL for an element-wise step */
    batch_norm *norm;
    sp_epilogue epilogue; /* but for its `other` */
    bool pads;            /* the call's padding is worth reporting */
    bool wanted;          /* in the reply */
    int readers;
    int filter_field; /* which of the pipeline's tensors its filter is, or -1 */
    reach reach[SP_MAX_RANK];

    /* Set by planning. A step that is fused into an earlier one does not run. */
    struct node *host;        /* the step that computes this one: itself, or an earlier one */
    struct node *result;      /* of a host: the last step fused into it */
    struct node *last_reader; /* a host */
    bool swapped;             /* channels are last in memory, though first in `value` */
} node;

typedef struct pipeline {
    exchange *x;
    const struct dialect *dialect;
    sp_dtype dtype;
    int rank;        /* spatial axes */
    sp_layout order; /* of the input */
    const field *dtype_field, *data_format, *precision;
    form tensors; /* sent beside the steps */
    int *uses;    /* of each */

    node *nodes; /* the input first; each reads only earlier ones */
    int count, step_count;
    node **outputs; /* the last step, and then those named in `outputs` */
    int output_count;
    bool swapped; /* as in node, for all steps */
} pipeline;

/* Works out everything but the values. Takes over the form. */
bool pipeline_read(exchange *x, form *f, pipeline *p);

/* `lenders`, if not NULL, has for each step NULL or a plan whose packed filter it shares. With a
 * `keeper`, plans are allocated there and made fit to lend. */
bool pipeline_plan(pipeline *p, sp_plan *const *lenders, arena *keeper);

/* Afterwards the outputs' values hold their data, as the user lays it out. */
bool pipeline_run(pipeline *p);

/* The outputs under the names that replies give them. */
tensor *pipeline_results(const pipeline *p);

/* Each step's shape, padding and receptive field. */
cJSON *pipeline_steps_to_json(const pipeline *p);
void pipeline_draw_steps(const pipeline *p);

/* That of the last step that pads, or NULL. */
cJSON *pipeline_padding(const pipeline *p);

/* ---- Shared by its parts ---- */

/* Says in the exchange's error which step it is about. Returns false. */
bool pipeline_blame(const pipeline *p, const node *n);

/* Reads a step's arguments, `input` aside, and describes its value. */
bool step_read(pipeline *p, node *n, const field *op, form *arguments);

/* Makes a field that holds the name of a sent tensor hold the tensor. Only a filter
 * has an `index_out`, and only a filter may stay a name. */
bool pipeline_find_tensor(pipeline *p, field *f, int *index_out);

/* The earlier step or the tensor that `f` names or holds. */
node *pipeline_find_operand(pipeline *p, const field *f, bool has_axes);

/* Gives the call the filter and bias that also apply `norm` to its output. */
bool batch_norm_fold(call *c, batch_norm *norm);

#endif
