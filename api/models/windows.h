/* Adds convolutions and pools to a pipeline, as calls of a dialect. */
#ifndef API_MODELS_WINDOWS_H
#define API_MODELS_WINDOWS_H

#include "api/models/builder.h"

/* A window's operands in the graph. All but the first may be SP_NO_VALUE. */
typedef struct window_operands {
    sp_value input, filter, bias;
    sp_value sizes;   /* of a transposed convolution's output */
    sp_value indices; /* of an unpooling */
} window_operands;

/* Adds an argument whose JSON is printed from `format`. */
bool arguments_print(api_job *job, form *arguments, const char *name, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Reads the current step's call from the dialect's `arguments`, to which it adds the operands as
 * shapes. The call becomes b->current->window, and its op's name the step's. */
bool window_read(builder *b, const op_info *info, const struct dialect *d, form *arguments,
                 const window_operands *operands);

/* The node that does the work of one stage of a call, without its activation. */
sp_node window_node(const call *c);

/* Adds the nodes of the current step's call, with its activation, and returns their output. */
sp_value window_add(builder *b, const window_operands *operands);

#endif
