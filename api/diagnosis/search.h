/* Finds the fewest causes that reproduce a candidate. */
#ifndef API_DIAGNOSIS_SEARCH_H
#define API_DIAGNOSIS_SEARCH_H

#include "api/diagnosis/causes.h"

/* A quantized call keeps more, since many rounding rules may fit its data. */
enum { USUAL_EXPLANATIONS = 4, MOST_EXPLANATIONS = 12 };

typedef struct explanations {
    hypothesis list[MOST_EXPLANATIONS]; /* each reproduces every cell; the first is preferred */
    int count;
    bool is_scant;  /* the candidate shows too little to rule out other mistakes */
    bool is_thin;   /* few cells escape the clamp, so a wrong cause may fit a quantized call */
    bool is_blank;  /* it hardly varies, and so shows nothing of its windows */
    bool cut_short; /* the search used up its share of work before it had tried everything */
} explanations;

/* The hypothesis of `truth` holds what is evident, and every explanation includes that. */
bool search_causes(const computation *truth, const comparison *found, explanations *out);

#endif
