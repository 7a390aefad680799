/* Draws the values of a case's tensors. */
#ifndef API_VECTORS_VALUES_H
#define API_VECTORS_VALUES_H

#include "api/vectors/sketch.h"

/* Gives values to each tensor of the described call that has none. The call must then be described
 * again. */
bool values_draw(sketch *s);

#endif
