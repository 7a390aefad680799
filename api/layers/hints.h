/* Guesses the op that an unknown name stands for. */
#ifndef API_LAYERS_HINTS_H
#define API_LAYERS_HINTS_H

#include "api/base/text.h"

/* Returns the op that a framework calls `typed`, or the one name that a single slip of the fingers
 * turns into it, or else NULL. `others` are names besides the ops', and end with NULL. */
const char *hint_for_op(arena *a, text typed, const char *const *others);

#endif
