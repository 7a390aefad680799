/* Compares a network with its port, layer by layer. */
#ifndef API_PORTS_COMPARE_H
#define API_PORTS_COMPARE_H

#include "api/ports/walk.h"

/* How far one output is from the port's when each side runs from the input to the end. */
typedef struct drift {
    const dump *theirs; /* NULL if the port has no such output */
    bool is_known;      /* the two have one shape, and the rest is set */
    distance distance;
    double rms, largest_value;
} drift;

/* Finishes the walk. *drifts_out gets an entry for each of the pipeline's outputs. */
bool compare_network(walk *w, drift **drifts_out);

#endif
