/* Seeded random ops and tensors. */
#ifndef TESTS_DRAW_H
#define TESTS_DRAW_H

#include "samepad.h"

/* The number in an environment variable such as TEST_SEED, if it is set. */
long from_environment(const char *name, long otherwise);

typedef struct rng {
    uint64_t state;
} rng;

uint64_t draw_bits(rng *r);
int64_t draw_between(rng *r, int64_t least, int64_t most);
bool draw_one_in(rng *r, int64_t n);
double draw_signed(rng *r); /* in [-1, 1) */

/* The kinds before this one need no indices to run. */
enum { KINDS_WITHOUT_UNPOOLING = SP_MAX_UNPOOL };

/* A valid op whose reference takes at most `most_taps` steps. Its sizes fall below, at and above
 * the kernels' vectors and register blocks. */
sp_op draw_op(rng *r, sp_kind kind, double most_taps);

typedef enum distribution {
    ORDINARY,
    WHOLE,    /* small whole numbers */
    SPARSE,   /* long runs of zeros */
    OUTLIERS, /* a few values 1e8 times the rest */
    EXTREME,  /* NaN, infinities and the ends of the type's range */
    DISTRIBUTIONS,
} distribution;

/* The caller frees these. The second takes float types only. */
void *draw_values(rng *r, sp_dtype dtype, int64_t count, distribution values);
void *fill_values(sp_dtype dtype, int64_t count, double value);

/* For failure messages; valid until the next call. */
const char *describe(const sp_op *op);

#endif
