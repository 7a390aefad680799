/* Runs the open values again with one change, to see whether that leads to a dump. */
#ifndef API_PORTS_REPLAY_H
#define API_PORTS_REPLAY_H

#include "api/ports/walk.h"

/* Sets *depth_out to the depth at which another dump is reached if `d` takes the place of the
 * value, or to -1 if none is reached soon. */
bool replay_with_dump(walk *w, sp_value value, dump *d, arrangement a, int *depth_out);

typedef struct replay_scope {
    int depth; /* the deepest values that are tried and followed */
    /* For each dump, its highest correlation with an open value. A mistake that comes far nearer
     * than that counts if none gives a dump exactly. */
    const double *nearest;
    bool only_rescales;
    /* Our window, and the port's that corresponds to it. */
    sp_value window;
    const call *theirs;
} replay_scope;

/* Tries the mistakes. If one leads to a dump, the nodes that make it are blamed and keep it. */
bool replay_mistakes(walk *w, const replay_scope *scope, bool *found_out);

#endif
