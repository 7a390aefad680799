/* The table of the mistakes that are tried. */
#ifndef API_PORTS_MISTAKES_H
#define API_PORTS_MISTAKES_H

#include "api/ports/attempt.h"

/* In the order in which they are tried. The list ends with NULL. */
extern const mistake *const mistakes[];

#endif
