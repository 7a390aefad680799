/* Says what is known of a pair that differs, where no mistake of the table reproduces the dump. */
#ifndef API_PORTS_BLAME_H
#define API_PORTS_BLAME_H

#include "api/ports/fit.h"
#include "api/ports/pairing.h"

/* How the two of a pair differ. */
typedef struct contrast {
    bool has_shape; /* if not, the rest is zeroed */
    distance distance;
    channel_fit fit;
    double tolerance; /* for a cell of the usual size */
} contrast;

bool blame_contrast(walk *w, const pair *p, contrast *out);

/* Blames the layer at fault, or those that may be, and has the walk go on from the dump. */
bool blame_pair(walk *w, const pair *p, const contrast *c);

/* Blames the value alone, for a dump that differs although those after it agree. */
void blame_dump(walk *w, const pair *p, const contrast *c);

#endif
