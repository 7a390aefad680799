/* A mistake that is tried on a node, to see whether it gives a port's values. */
#ifndef API_PORTS_ATTEMPT_H
#define API_PORTS_ATTEMPT_H

#include "api/ports/walk.h"

/* A node that is about to run. A mistake alters the node or its operands, or the result. */
typedef struct attempt {
    const walk *w;
    overlay trial;
    sp_value value;
    const vertex *vertex;
    const variation *how;
    sp_node node;
    const tensor **operands;
    tensor result;
    cJSON *causes; /* a mistake that applies adds itself to this, unless it is NULL */
} attempt;

bool attempt_begin(const walk *w, overlay trial, sp_value value, const variation *how, attempt *a);

/* Runs the node as it now is. */
run_status attempt_run(attempt *a);

/* Computes a value from those before it. It is missing unless this returns RUN_DONE. */
run_status attempt_compute(const walk *w, overlay trial, sp_value value, const variation *how,
                           tensor *out);

/* Adds a cause with its sentence, and returns it so that it can be given a `value`. */
cJSON *causes_add(api_job *job, cJSON *causes, const char *name, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

typedef struct mistake {
    int variants;
    /* Sets a->result. RUN_MISFITS means that the variant does not apply, or would change nothing.
     */
    run_status (*make)(attempt *a, int variant);
    /* How many of the first variants people tend to make in every layer that allows them. */
    int habits;
    bool is_likely;     /* it is tried on every layer before the others are tried on any */
    bool only_rescales; /* it may do no more than scale and shift each channel */
    bool follows_value; /* the node's own value may be right, and only its readers get another */
} mistake;

/* The rows, in the files that hold mistakes of a kind. */
extern const mistake mistake_their_window, mistake_window, mistake_epsilon, mistake_option,
    mistake_omission;
extern const mistake mistake_filter_order, mistake_flatten_order, mistake_no_bias;
extern const mistake mistake_input, mistake_other_activation, mistake_inner_activation,
    mistake_added_activation;

/* Such as "relu6", for a value that is an activation. */
const char *mistakes_name_activation(const network *n, sp_value value);

#endif
