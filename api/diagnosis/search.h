/* Finds the fewest causes that reproduce a candidate. */
#ifndef API_DIAGNOSIS_SEARCH_H
#define API_DIAGNOSIS_SEARCH_H

#include "api/diagnosis/causes.h"

enum { MOST_EXPLANATIONS = 4 };

typedef struct explanations {
    hypothesis list[MOST_EXPLANATIONS]; /* each reproduces every cell; the first is preferred */
    int count;
    bool is_scant;  /* the candidate shows too little to rule out other mistakes */
    bool cut_short; /* the search used up its share of work before it had tried everything */
} explanations;

/* The hypothesis of `truth` holds what is evident, and every explanation includes that. */
bool search_causes(const computation *truth, const comparison *found, explanations *out);

#endif
