/* The walk goes through our network in order, and looks for each value among the port's dumps.
 *
 * A value that is found is settled, with all the values that led to it, and the port's own tensor
 * takes its place. So each layer is judged on the port's input to it. A value that is not found
 * stays open, since the port may only have fused it away. */
#ifndef API_PORTS_WALK_H
#define API_PORTS_WALK_H

#include "api/ports/port.h"

#include <cJSON.h>

/* From the least to the most grave. */
typedef enum verdict {
    VERDICT_IMPLIED, /* a later value that depends on it agrees */
    VERDICT_MATCHES,
    VERDICT_QUANTIZED, /* it is as near as quantization allows */
    VERDICT_NOT_COMPARED,
    VERDICT_SUSPECT, /* it is one of several that may have caused a difference */
    VERDICT_DIFFERS,
} verdict;

/* One way in which a port may compute a node otherwise. */
typedef struct variation {
    const struct mistake *mistake; /* NULL for none */
    int variant;
    const call *theirs; /* the port's own window, for the mistake that adopts it */
} variation;

/* What is known of one of our values. */
typedef struct finding {
    tensor value;
    variation variation; /* with which it is computed */
    bool is_settled;
    bool is_reached; /* only while walk_list_open() runs */
    /* While it is open: how many nodes that mix lie between it and settled values, and the last. */
    int depth;
    sp_value head;
    double inherited; /* the magnitude of an open value before it, whose rounding errors it keeps */
    int64_t stamp;    /* when the value last changed; 0 if it must be computed */
    int tried_depth;  /* how far its variations have been followed since then */

    verdict verdict;
    const dump *partner; /* the one that took its place */
    arrangement arrangement;
    const dump *counterpart; /* the one that it was judged by */
    distance distance;       /* from that */
    double rms;              /* of our value */
    cJSON *causes;
    const char *remark; /* a sentence about the difference, or NULL */
} finding;

typedef struct walk {
    api_job *job;
    const network *net;
    port *port;
    const field *tolerance; /* the user's own, or NULL */
    double given_tolerance;
    grade grade; /* the coarser of the two sides' */

    finding *findings; /* by sp_value */
    sp_value *listed;  /* see walk_list_open() */
    int reached;       /* the values before this place in the order are up to date */
    int64_t clock;
    int differences;
    bool sees_norms; /* some dump comes right after a batch norm that we have folded */

    double work_limit; /* the search for causes ends when the job has been charged this much */
    bool was_cut_short;
} walk;

bool walk_begin(const network *net, port *p, const field *tolerance, walk *w);

static inline bool walk_is_open(const walk *w, sp_value value)
{
    return w->net->vertices[value].varies && !w->findings[value].is_settled;
}

/* Whether the search for causes may do more work. */
bool walk_may_search(walk *w);

/* Values that stand in for those of the findings while something is tried, by sp_value. */
typedef const tensor **overlay;

/* The value in `trial`, if that is not NULL and has one, or else the walk's own. */
const tensor *walk_value(const walk *w, overlay trial, sp_value value);

/* Fills w->listed with the value and the open ones that lead to it, the latest first. Returns their
 * number. */
int walk_list_open(walk *w, sp_value value);

/* Settles the value and those before it. They get the verdict unless they are known to differ. */
void walk_settle(walk *w, sp_value value, verdict given);

/* Makes the walk pass over the value, and those after it, once more. */
void walk_rewind(walk *w, sp_value value);

/* Has the value computed anew, and all that depends on it. */
void walk_reopen(walk *w, sp_value value);

/* Gives the value the verdict that it differs. */
finding *walk_blame(walk *w, sp_value value);

#endif
