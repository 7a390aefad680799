/* Draws the sizes of a case: small, and where kernels tend to go wrong. */
#ifndef API_VECTORS_SHAPES_H
#define API_VECTORS_SHAPES_H

#include "api/vectors/sketch.h"

/* Draws the batch, the channels and the window. The input gets a shape that stands in until
 * shapes_draw_input(). */
bool shapes_draw_window(sketch *s);

/* Draws the input's spatial sizes, to suit the window and the padding that s->call has. */
bool shapes_draw_input(sketch *s);

#endif
