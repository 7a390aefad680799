/* Draws the arguments of a case other than its window's sizes, from the rows of its dialect's
 * table. Those that samepad adds to every dialect are never drawn. */
#ifndef API_VECTORS_OPTIONS_H
#define API_VECTORS_OPTIONS_H

#include "api/vectors/sketch.h"

/* Draws the words and flags, and whatever else a call cannot be read without. */
bool options_draw_words(sketch *s);

/* Draws amounts of padding, to suit the window that s->call has. */
bool options_draw_amounts(sketch *s);

/* May ask a transposed convolution or an unpooling for an output near that of the described call.
 */
bool options_draw_output_size(sketch *s);

#endif
