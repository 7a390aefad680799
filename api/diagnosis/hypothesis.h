/* A guess at what someone computed: the call's neutral op with some conventions changed. */
#ifndef API_HYPOTHESIS_H
#define API_HYPOTHESIS_H

#include "candidate.h"

#include <cJSON.h>

/* In the order that they are tried. Those that rearrange the filter are first, so that a search
 * over pairs seldom has to. */
typedef enum cause {
    CAUSE_KERNEL_FLIPPED,
    CAUSE_FILTER_LAYOUT,
    CAUSE_CEIL_MODE,
    CAUSE_DIVISOR,
    CAUSE_PAD_FILL,
    CAUSE_OVERFLOW,
    CAUSE_DATA_LAYOUT,
    CAUSE_STRIDE,
    CAUSE_DILATION,
    CAUSE_PAD_SPLIT,
    CAUSE_PAD_AMOUNT,
    CAUSE_COUNT,
} cause;

/* How the filter's bytes are read. */
typedef struct filter_reading {
    int64_t order[TENSOR_MAX_RANK]; /* its axes, from the slowest in memory to the fastest */
    int64_t flipped;                /* a bit for each spatial axis */
} filter_reading;

typedef enum narrowing { NARROW_NEVER, NARROW_BY_CLAMPING, NARROW_BY_WRAPPING } narrowing;

typedef struct hypothesis {
    unsigned causes;           /* a bit for each */
    sp_op op;                  /* its layout is how the input is read */
    sp_layout written, shaped; /* the order of the candidate's values, and of its shape */
    filter_reading filter;
    narrowing
        narrowing; /* of results, to `narrow_type`; with CAUSE_OVERFLOW integer sums are wide */
    sp_dtype narrow_type;
} hypothesis;

/* The call itself. */
hypothesis hypothesis_none(const call *c);

typedef struct changes {
    hypothesis *list; /* each has one cause; padding is not among them */
    int count;
} changes;

bool changes_list(const call *c, const candidate *theirs, const comparison *found, changes *out);

/* `first` with the change of `second` too. */
hypothesis changes_combine(const call *c, hypothesis first, const hypothesis *second);

/* Finds the fewest changes, up to two, that reproduce the candidate. If there are none, the result
 * has no causes. */
bool search_causes(const call *c, const candidate *theirs, const comparison *found,
                   hypothesis *out);

/* An object for each cause: its name, the value found, and a sentence. */
cJSON *verdict_to_json(const call *c, const hypothesis *h);

#endif
