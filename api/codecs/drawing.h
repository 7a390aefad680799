/* The `text` format: tensors and padding as a person reads them in a terminal. */
#ifndef API_DRAWING_H
#define API_DRAWING_H

#include "../call.h"

/* A grid for each image, channel and depth; large tensors show their corners. */
void draw_tensor(exchange *x, const tensor *t);

/* A table of the axes. */
void draw_padding(const call *c);

/* A heading, the table, the padded input, and the results; without values, their shapes. */
void draw_call(const call *c);

#endif
