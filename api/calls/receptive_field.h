/* Receptive fields: which cells of a network's input an output depends on. */
#ifndef API_CALLS_RECEPTIVE_FIELD_H
#define API_CALLS_RECEPTIVE_FIELD_H

#include "samepad.h"

/* Along one axis, output j depends on no input cell outside the `size` that begin at offset +
 * j x stride. A transposed convolution or an adaptive pool makes these fractional. Unpooling is
 * taken to put each cell inside its window. */
typedef struct receptive_field {
    double size, stride, offset;
    double centre; /* the cell under the middle of output 0's windows */
} receptive_field;

/* That of the input itself. */
#define RECEPTIVE_FIELD_OF_INPUT ((receptive_field){.size = 1, .stride = 1})

/* That of an op's output, given that of its input. */
receptive_field receptive_field_through(receptive_field input, const sp_op *op,
                                        const sp_geometry *geometry, int axis);

/* That of an element-wise op with `outputs` cells, which sees what either operand does. An operand
 * that is broadcast along the axis has a stride of 0. */
receptive_field receptive_field_union(receptive_field first, receptive_field second,
                                      int64_t outputs);

#endif
