/* Where the candidate differs from the true output, and what the wrong cells have in common. */
#ifndef API_DIAGNOSIS_COMPARISON_H
#define API_DIAGNOSIS_COMPARISON_H

#include "api/diagnosis/judge.h"

/* A cell, and how it was judged. */
typedef struct example {
    cell cell;
    ruling ruling;
} example;

/* The values that a quantity can have, given the tolerance of every cell seen so far. */
typedef struct interval {
    double low, high;
} interval;

static inline bool interval_is_empty(interval i)
{
    return !(i.low <= i.high);
}

/* Over the cells that both outputs have, with the candidate read in its evident layout. */
typedef struct comparison {
    bool same_shape, matches;
    int64_t paired;
    int64_t wrong, on_border;
    int64_t mismatches; /* also counts the cells that have no counterpart in the same place */
    example first;      /* of the wrong cells */
    example worst;      /* of the wrong cells, or of all if none is wrong */
    bool *wrong_at[GRID_AXES]; /* for each index of each axis: whether it holds a wrong cell */

    /* Of the wrong cells. */
    int64_t nans, infinities;
    bool same_value;   /* all hold what the first does */
    bool small;        /* no error is much beyond what rounding does */
    interval offset;   /* got - expected */
    interval factor;   /* got / expected */
    interval *offsets; /* the offset in each channel */
} comparison;

bool comparison_make(const computation *truth, comparison *out);

/* The cells that both outputs have, in the order of the true one. */
grid comparison_shared_cells(const computation *k);

/* Finds the first run of wrong indices on `axis` from `from` on. False if there is none. */
bool comparison_next_run(const computation *truth, const comparison *found, int axis, int64_t from,
                         int64_t run[2]);

#endif
