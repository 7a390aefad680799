/* An operation is one use of an operator: a node of an ONNX file, or a JSON step. Both have ONNX's
 * arguments and meanings, so each operator is written once.
 *
 * The readers below take an argument out of the operation. After a mistake they return their
 * default, and the builder remembers the first one. */
#ifndef API_MODELS_OPERATORS_OPERATION_H
#define API_MODELS_OPERATORS_OPERATION_H

#include "api/models/builder.h"

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 25, MOST_ASKED = 16 };

/* In a row, for any number of inputs or outputs. */
enum { MANY = -1 };

/* In place of an operand's type: the one that its tensor states. */
#define OWN_DTYPE SP_DTYPE_COUNT

typedef struct operation operation;

typedef struct operator_row {
    const char *name;      /* ours */
    const char *onnx_name; /* or NULL */
    sp_value (*build)(operation *o);
    int most_inputs;
    int variant;      /* which of its operators `build` makes, such as an sp_function */
    int more_outputs; /* than one, that it computes */
    bool only_in_files;
    bool keeps_all_axes; /* as a JSON step it sees a batch and channels, even if they are hidden */
    const char *domain;  /* of `onnx_name`, or NULL for the default one */
} operator_row;

struct operation {
    builder *b;
    const operator_row *row;
    int opset;
    form arguments;
    const sp_value *inputs; /* an absent one is SP_NO_VALUE */
    int input_count;
    int output, output_count; /* the one to build, and how many the node has */
    sp_value first_output;    /* once it is built */
    const field *rounding;    /* of quantized convolutions, or NULL */
    bool uses_rounding;
    sp_precision precision;

    /* The first input's axes. There may be no spatial ones. */
    int channel_axis;
    sp_axis_list spatial_axes;

    /* Gives the value that an argument names or holds. If it is NULL, an argument holds a tensor.
     */
    sp_value (*resolve)(operation *o, const field *f, sp_dtype dtype);
    void *context;

    bool is_declined; /* the mistake is ours: the operation is valid, but cannot be computed */
    const char *asked[MOST_ASKED + 1];
    int asked_count;
};

/* Builds the output. An argument that the operator does not read is an error. */
sp_value operation_build(operation *o);

/* These set the job's error unless there is one, and return SP_NO_VALUE. */
sp_value operation_fail(operation *o, const char *argument, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
sp_value operation_decline(operation *o, const char *what);

/* Notes a failure of a function that has set the job's error. Returns `succeeded`. */
bool operation_note(operation *o, bool succeeded);

/* NULL if the argument is absent, or after a mistake. */
const field *operation_take(operation *o, const char *name);

int64_t operation_integer(operation *o, const char *name, int64_t absent);
int operation_axis(operation *o, const char *name, int absent);
bool operation_flag(operation *o, const char *name, bool absent);
double operation_number(operation *o, const char *name, double absent);
/* The place in `words`, which ends with NULL. The first is the default. */
int operation_word(operation *o, const char *name, const char *const *words);
/* A type's name, or ONNX's number for it. */
sp_dtype operation_dtype(operation *o, const char *name, sp_dtype absent);

/* The input at `index`. Failing that, the argument `name` as a value of `dtype`: that is how JSON
 * steps give operands, and how old opsets give some. An index of -1 skips the inputs. */
sp_value operation_operand(operation *o, int index, const char *name, sp_dtype dtype);
sp_value operation_required(operation *o, int index, const char *name, sp_dtype dtype);

/* Returns an operand that must follow from constants and shapes, or SP_NO_VALUE if it is absent. */
sp_value operation_static(operation *o, sp_value operand, const char *name);

/* An optional operand that is static. An empty one counts as absent. */
sp_value operation_parameter(operation *o, int index, const char *name, sp_dtype dtype);

/* An optional parameter that lists axes. */
sp_axis_list operation_axes(operation *o, int index, const char *name);

/* The axes from `first`, which may be negative, to the last one of the first input. */
sp_axis_list operation_axes_from(operation *o, int first);

/* Describes a value, with its data if that is known from the definition alone. */
tensor operation_tensor(const operation *o, sp_value value);

static inline bool operation_is_step(const operation *o)
{
    return !o->b->current->file_op;
}

static inline sp_tensor_type operation_input_type(const operation *o)
{
    return builder_type(o->b, o->inputs[0]);
}

/* ONNX's numbers for element types. False if the library has no such type. */
bool dtype_of_onnx_code(int64_t code, sp_dtype *dtype_out);
const char *onnx_code_name(int64_t code);

#endif
