/* Fills a pipeline. A reader of a format declares the inputs, then adds the nodes of each layer
 * between builder_begin() and builder_end(), and then names the outputs.
 *
 * After a mistake the functions that return a value return SP_NO_VALUE, and the next one that
 * returns a bool fails. So a layer needs no check but the last. */
#ifndef API_MODELS_BUILDER_H
#define API_MODELS_BUILDER_H

#include "api/models/pipeline.h"

/* The limits on a model file. */
enum { MOST_FILE_NODES = 16384, MOST_FILE_TENSORS = 65536, MOST_FILE_ENDS = 256 };

typedef struct builder {
    api_job *job;
    pipeline *p;
    step *current; /* the step that was begun last */
    bool has_failed;
    int capacity, layer_count, value_count;
} builder;

/* `most_steps` bounds the number of inputs, calls of builder_begin() and outputs together. */
bool builder_open(api_job *job, const struct dialect *d, int most_steps, pipeline *p, builder *b);

/* Returns a name from a file as the pipeline holds it: valid UTF-8 that needs no escapes in JSON,
 * and is safe on a terminal. The builder's functions take names that have been through it. */
const char *builder_name(api_job *job, text name);

/* Inputs come before any step. */
sp_value builder_input(builder *b, const char *name, sp_dtype dtype, sp_shape shape);

/* `data` must last as long as the pipeline, and is copied only if it is not aligned. The caller has
 * checked its size against the shape. It may be NULL if p->refusal is set. */
sp_value builder_constant(builder *b, sp_dtype dtype, sp_shape shape, const void *data);

/* These copy: a list of int64, and one number without axes. */
sp_value builder_integers(builder *b, const int64_t *values, int count);
sp_value builder_scalar(builder *b, sp_dtype dtype, sp_scalar value);

static inline sp_tensor_type builder_type(const builder *b, sp_value value)
{
    return sp_graph_value_type(b->p->graph, value);
}

/* Whether the value follows from constants and shapes alone. */
bool builder_is_static(const builder *b, sp_value value);

/* Adds an entry that is no layer, and that stands for `value` from now on. */
step *builder_add_entry(builder *b, const char *name, sp_value value);

/* Starts a step of a file with its op, file_op, name and tensor_name. Without a name, it takes the
 * tensor's. Until builder_end(), the reader may set more members of b->current. */
void builder_begin(builder *b, step names);

/* Adds a node to the current step, and returns its first output. */
sp_value builder_node(builder *b, sp_node node, const sp_value *inputs, int count);

/* The same, for inputs that are written out: BUILD(b, add, x, y). */
#define BUILD(b, node, ...)                                                                        \
    builder_node(b, node, (const sp_value[]){__VA_ARGS__},                                         \
                 COUNT_OF(((const sp_value[]){__VA_ARGS__})))

/* Adds no node if `x` has that type already. */
sp_value builder_cast(builder *b, sp_value x, sp_dtype dtype);

/* Joins 1..MOST_COPIES copies of `x` along an axis. */
enum { MOST_COPIES = 1024 };
sp_value builder_repeat(builder *b, sp_value x, int axis, int count);

/* Clips a value that is not quantized, and notes that as the step's activation. `a` may be NULL. */
sp_value builder_activation(builder *b, const activation *a, sp_value x);

/* Stands for an output of an op that cannot run. `refusal` says why, in words that follow the
 * step's label and a colon. It is NULL if the only cause is an input whose rank is not known. The
 * rank of `type` may be -1. */
sp_value builder_opaque(builder *b, const char *refusal, sp_tensor_type type,
                        const sp_value *inputs, int count);

/* Ends the step, whose output is `value`. A file's step is left out of the list if that value is
 * static, or is already another step's output. An error names the step. */
bool builder_end(builder *b, sp_value value);

/* Says in the job's error that it is about the current step. Returns false. */
bool builder_blame(builder *b);

/* Fails if anything has gone wrong since the last check. */
bool builder_check(builder *b);

/* These name the pipeline's next output. */
bool builder_output(builder *b, const char *name, sp_value value);
bool builder_output_step(builder *b, const char *name, const step *s);

#endif
