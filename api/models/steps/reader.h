/* What the parts that read a pipeline share. */
#ifndef API_MODELS_READER_H
#define API_MODELS_READER_H

#include "api/models/builder.h"

typedef struct reader {
    api_job *job;
    pipeline *p;
    builder b;
    tensor input;
    const field *dtype, *precision; /* given for all steps */
    bool dtype_is_from_layer;
    form tensors;          /* sent beside the steps */
    bool *used;            /* for each of those */
    const weights *stored; /* or NULL */
    const step *current;   /* the step being read, at the place that it will have */
} reader;

/* Whether a step may have the name: it needs no escapes, and no tensor or output has it. */
bool reader_is_plain_name(const char *name);
bool reader_is_reserved_name(const reader *r, const char *name);

/* The tensor of that name beside the steps or among the weights, or NULL. It counts as used. */
const field *reader_find_tensor(const reader *r, const char *name);

/* If `f` holds the name of a tensor, makes it hold the tensor. A filter may also be the name of a
 * well-known one, such as "gaussian:5", and then stays as it is. */
bool reader_resolve(const reader *r, field *f, bool is_filter);

/* Returns the constant that holds `t`, as read from `f`, in this type and shape. Steps that name
 * the same tensor get the same constant. SP_NO_VALUE on failure. */
sp_value reader_add_constant(reader *r, const field *f, const tensor *t, sp_dtype dtype,
                             sp_shape shape);

/* Sets *step_out if `f` names an earlier step. Otherwise that is NULL, and *tensor_out is the
 * tensor or number that `f` names or holds. */
bool reader_find_operand(const reader *r, const field *f, const step **step_out, field *tensor_out);

#endif
