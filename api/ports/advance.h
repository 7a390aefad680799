/* Moves the walk on. */
#ifndef API_PORTS_ADVANCE_H
#define API_PORTS_ADVANCE_H

#include "api/ports/walk.h"

/* Brings the next value up to date, and settles it if a dump agrees. */
bool advance_once(walk *w);

/* Puts a dump in the place of a value, and settles the value. Those before it that are open get
 * the verdict `before`. */
bool advance_adopt(walk *w, sp_value value, dump *d, arrangement a, verdict before);

#endif
