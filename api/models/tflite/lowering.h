/* One operator of a TFLite file while it becomes a layer, and what the readers of all ops share. */
#ifndef API_MODELS_TFLITE_LOWERING_H
#define API_MODELS_TFLITE_LOWERING_H

#include "api/models/builder.h"
#include "api/models/tflite/network.h"

typedef struct lowering lowering;

/* Adds the nodes that compute o->output, and returns it. Returns SP_NO_VALUE after an error, or
 * after lowering_refuse(). The operands that the row requires are there. */
typedef sp_value op_reader(lowering *o);

/* What an op does with quantized operands. */
typedef enum op_arithmetic {
    FLOATS,      /* it refuses them */
    FIXED_POINT, /* it computes on the numbers that they stand for */
    MOVES,       /* it only picks elements, so their scales do not matter */
} op_arithmetic;

enum { ANY_NUMBER = 256 }; /* of inputs */

typedef struct op_row {
    const char *name, *our_name;
    int least_inputs, most_inputs;
    op_arithmetic arithmetic;
    op_reader *read;
    int variant; /* tells apart the rows that share a reader */
    bool has_many_outputs;
} op_row;

struct lowering {
    api_job *job;
    builder *b;
    const op_row *row;
    tensor_list inputs; /* each is in the graph already */
    const tflite_options *options;
    dilation dilation;
    const field *rounding; /* of quantized convolutions, or NULL for the default */

    net_tensor *output; /* an op with several is read once for each */
    int part, parts;    /* which of them it is */
    const char *refusal;
};

/* Says why the op cannot run, which is no fault of the file as a whole. Returns SP_NO_VALUE. */
sp_value lowering_refuse(lowering *o, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* NULL, or SP_NO_VALUE, if the input is absent. */
const net_tensor *lowering_tensor(const lowering *o, int input);
sp_value lowering_input(const lowering *o, int input);

static inline int lowering_rank(const lowering *o, sp_value value)
{
    return builder_type(o->b, value).shape.rank;
}

static inline bool lowering_is_quantized(const lowering *o)
{
    return o->output->scale_count > 0;
}

typedef struct fixed_integers {
    int count;
    int64_t values[SP_MOST_KNOWN];
} fixed_integers;

/* Reads an input that must hold at most `most` integers, which do not depend on the size of the
 * model's inputs. If it does not, this refuses the op and returns false. */
bool lowering_integers(lowering *o, int input, const char *what, int most, fixed_integers *list);

/* Does the same for one axis of `rank`, and makes it count from the front. */
bool lowering_axis(lowering *o, int input, int rank, int *axis_out);

/* Finds the fused activation, which is NULL for none. Refuses one that is no clip. */
bool lowering_activation(lowering *o, const activation **activation_out);

/* Adds a node on `values`, which stand for as many of the op's first inputs. If the op is
 * quantized, the node computes as TFLite's reference kernel does. `clip` may be NULL. */
sp_value lowering_compute(lowering *o, sp_node node, const sp_value *values, int count,
                          const activation *clip);

/* Shorthands for single nodes. */
sp_value lowering_binary(lowering *o, sp_node_kind kind, sp_value a, sp_value b);
sp_value lowering_function(lowering *o, sp_function kind, sp_value x);
sp_value lowering_on_axis(lowering *o, sp_node_kind kind, sp_value x, int axis);
sp_value lowering_reshape(lowering *o, sp_value x, sp_shape shape);
sp_value lowering_float(lowering *o, double value);
sp_value lowering_list_of(lowering *o, int64_t only_element);

/* The real numbers that a quantized tensor stands for, as float32. */
sp_value lowering_dequantize(lowering *o, const net_tensor *t);

#endif
