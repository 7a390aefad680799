/* Someone's own output, and how it compares with the right one. */
#ifndef API_CANDIDATE_H
#define API_CANDIDATE_H

#include "../call.h"

/* Holds every value of every element type exactly. */
typedef long double exact;

typedef struct candidate {
    tensor values;
    double absolute, relative; /* a value may be off by absolute + relative x the right one */
    /* Its spatial sizes, if its shape can be read in that sp_layout. */
    bool readable[2];
    int64_t sizes[2][SP_MAX_RANK];
} candidate;

/* The call must have run. `tolerance` may be NULL. */
bool candidate_read(const call *c, const field *values, const field *tolerance, candidate *out);

exact exact_of(sp_dtype dtype, sp_scalar value);
exact exact_at(const tensor *t, int64_t index);
bool candidate_agrees(const candidate *theirs, int64_t index, exact expected);

/* Over the cells that both outputs have. */
typedef struct comparison {
    bool same_shape;
    int64_t on_border, inside;   /* wrong cells */
    int64_t unpaired;            /* cells that only one of the two has */
    int64_t first, first_theirs; /* flat indices of the first wrong cell, or -1 */
    double largest_error;
} comparison;

comparison candidate_compare(const call *c, const candidate *theirs);

#endif
