/* Finds the dump that stands for one of our open values although the two differ. */
#ifndef API_PORTS_PAIRING_H
#define API_PORTS_PAIRING_H

#include "api/ports/walk.h"

typedef struct pair {
    dump *dump; /* NULL if there is no pair */
    sp_value value;
    arrangement arrangement;
    double score;        /* the weight of the evidence, of which 1 is a likeness of the values */
    sp_value their_head; /* in a model, the last node that mixes before the dump, or SP_NO_VALUE */
} pair;

typedef struct pairing {
    pair first;      /* the earliest that there is evidence for */
    bool is_guess;   /* there is only its shape */
    double *nearest; /* for each dump: its highest correlation with an open value */
    bool *has_dumps; /* for each depth: an open value there might be a dump */
    int deepest;     /* of those depths, or -1 */
} pairing;

/* Until the walk has `reached_end`, a later value may yet be the dump, and more evidence is needed.
 */
bool pairing_find(walk *w, bool reached_end, pairing *out);

/* Whether the dumps are known to hold convolutions' outputs from before their batch norms. */
bool pairing_sees_unfolded(const walk *w);

#endif
