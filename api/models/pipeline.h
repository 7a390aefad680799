/* A pipeline is a network: an sp_graph, and the list of steps in which its user sees it. JSON steps
 * and model files are both read into one, through builder.h.
 *
 * A pipeline is read once, and may have sizes that are open. evaluation.h applies it to inputs. */
#ifndef API_MODELS_PIPELINE_H
#define API_MODELS_PIPELINE_H

#include "api/calls/call.h"
#include "api/models/labels.h"

/* One layer of the network, with one output. Three other things have an entry too, whose `op` is
 * NULL: an input, a tensor that a JSON step takes as its input, and a Pad node that counts as a
 * window's padding. What follows from constants and shapes alone has no entry. */
typedef struct step {
    int index;               /* its place among the layers, or -1 */
    const char *op;          /* our name for it, such as "conv2d" */
    const char *name;        /* as replies give it; NULL only for a JSON step without one */
    const char *file_op;     /* the file's name for the op, such as "Conv"; NULL in JSON */
    const char *tensor_name; /* the file's name for the output; NULL in JSON */
    const char *label;       /* for messages: "steps[2] (stem)" */
    const char *refusal;     /* why it cannot run, or NULL */

    sp_value value;
    const struct step **inputs; /* the steps that it reads, each once */
    sp_value *constants;        /* its other operands, which follow from constants and shapes */
    int input_count, constant_count;
    sp_value filter, bias;        /* of a window or a matrix product, or SP_NO_VALUE */
    sp_scaling scaling;           /* of a quantized output; otherwise the scale is 0 */
    const activation *activation; /* the one that is fused into it, or NULL */

    /* For a step that moves a window, the call that gives its padding and checks its sizes. Its
     * tensors may be shapes alone. */
    call *window;
    sp_value window_input, window_output; /* of the node that does the call's work */
    const struct step *pad; /* the Pad node that only feeds the window; `inputs` skips it */
    /* One that reaches the window through transposes or reshapes, as in Keras's 1-D layers. It
     * stays a layer, since those have its padded cells. */
    const struct step *distant_pad;
    const struct step *pool; /* the one whose indices it unpools by, or NULL */
    bool reports_padding;

    /* The rest is for JSON steps. Their values have a batch axis and a channel axis in the graph,
     * though the user's tensors may leave those out. */
    bool has_form; /* the value is such a one, and `axes` says how it is shown */
    axes_form axes;
    bool drops_axes;              /* it is shown without the spatial axes, which have one cell */
    sp_value operand;             /* the second one of an arithmetic step, whatever it is */
    const char *variable;         /* what its line of code assigns it to, or NULL */
    const char *indices_variable; /* the second name that its line assigns to, or NULL */
} step;

/* A tensor of the request that the graph holds as a constant, and that is loaded only for a run. */
typedef struct constant {
    field source;
    tensor values;
    sp_value value;
    bool is_loaded;
    const step *reader; /* the first, for messages */
    struct constant *next;
} constant;

/* Where a value of the graph comes from. */
typedef struct provenance {
    const step *step; /* the one that computes it or is it; NULL if it is static */
    const void *data; /* of a constant; for JSON steps, only after pipeline_load() */
    bool is_static;   /* it follows from constants and shapes alone */
} provenance;

typedef struct pipeline {
    /* Both live in the arena. The first is the definition, from which any part can be computed for
     * as long as the weights last. */
    sp_graph *graph;
    sp_graph *compiled; /* it computes the outputs; NULL until pipeline_compile() */
    /* That graph, planned for the inputs that most requests have: those of the declared sizes, with
     * a batch of 1. It is NULL if another size is open. */
    const sp_runtime *usual_runtime;
    const sp_shape *usual_shapes;
    provenance *values; /* for each value of `graph` */

    const char *file_field; /* the argument that held the model file; NULL for JSON steps */
    const char *refusal;    /* why no part of it can run, or NULL */
    const struct dialect *dialect;
    sp_dtype dtype; /* of the first input */
    int rank;       /* its spatial axes, or 0 if it has none */
    const field *data_format;

    /* As declared, with SP_ANY_SIZE for an open size. An input that has spatial axes has a layout.
     * The steps begin with these. */
    tensor *inputs;
    int input_count;
    tensor input; /* a copy of the first */
    step *steps;  /* each reads only earlier ones */
    int count;
    const step **outputs;      /* a file's; in JSON the last step and those named in `outputs` */
    const char **output_names; /* a file's; in JSON "output" and those names */
    int output_count;
    constant *constants;
    /* Both are NULL unless the graph has lost its large filters. See spare_weights.h. */
    const struct weights_origin *origin;
    const struct pipeline *(*read_again)(api_job *job, const struct weights_origin *origin);

    const struct preprocessing *image; /* how a photograph becomes the first input, or NULL */
    labels labels;                     /* of the classes that it scores */
} pipeline;

/* The weights of a stored model. Their names never clash with the pipeline's own. */
typedef struct weights {
    form tensors;
    const char *place; /* completes "the name of a tensor ..." */
} weights;

/* Loads the constants that JSON steps name. */
bool pipeline_load(api_job *job, const pipeline *p);

/* Returns `p` if it has all its weights, and otherwise a pipeline in the job's arena that has them,
 * with the same steps and values. Returns NULL on failure. */
const pipeline *pipeline_with_weights(api_job *job, const pipeline *p);

/* Prepares a pipeline that will run many times. Fails if an output needs a step that cannot run. */
bool pipeline_compile(api_job *job, pipeline *p);

/* These compile a graph in the job's arena, for one run at `sizes`, or for any number of runs if
 * that is NULL. The second computes the steps `wanted` from the pipeline's inputs. */
sp_graph *pipeline_compile_part(api_job *job, const pipeline *p, const sp_inference *sizes,
                                const sp_subgraph *part);
sp_graph *pipeline_compile_for(api_job *job, const pipeline *p, const sp_inference *sizes,
                               const step *const *wanted, int count);

/* Returns the step that a file's output, a tensor or a step of this name stands for, or NULL. */
const step *pipeline_find_step(const pipeline *p, const char *name);

/* Describes an output without data, under its name. A size may be SP_ANY_SIZE. */
tensor pipeline_describe_output(const pipeline *p, int index);

/* A tensor without data or layout. Its count is SP_ANY_SIZE if its rank or a size is not known. */
tensor tensor_of_type(const char *name, const sp_tensor_type *type);

/* `t` has at most SP_MAX_AXES axes. */
sp_shape shape_of_tensor(const tensor *t);

/* Fails because `other` does not broadcast to a step's `input`. */
bool step_refuse_other(api_job *job, const tensor *other, const tensor *input);

/* Describes the step's output as the user sees it, given its type in the graph. `axes` is read if
 * the step has a form. */
tensor step_describe(const step *s, const sp_tensor_type *type, axes_form axes);

/* Reads `t` as an input of JSON steps: sets its layout, its form and its full shape. */
bool pipeline_arrange(api_job *job, const pipeline *p, tensor *t, axes_form *form_out,
                      sp_shape *shape_out);

/* Returns the step's name for messages, such as "steps[2] (stem)". */
const char *pipeline_label(api_job *job, const step *s);

/* Says in the job's error which step it is about. Returns false. */
bool pipeline_name_step_in_error(api_job *job, const step *s);

/* Takes the step back out of the job's error, for a caller who sent no steps. Returns false. */
bool pipeline_withdraw_blame(api_job *job);

/* Completes an error from the graph, whose message may begin with a step's label. Returns false. */
bool pipeline_blame_node(api_job *job, const pipeline *p);

#endif
