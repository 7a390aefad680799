/* Long windows, taken in parts. Each addition to a float32 sum may round, so a sum's error grows
 * with its length. A kernel therefore sums at most SP_LONGEST_SUM terms, into a buffer of partial
 * results, and those are added up in float64. The same parts keep each call of a kernel short. */
#ifndef SP_TOTALS_H
#define SP_TOTALS_H

#include "core/engine/tiling/plan.h"

enum {
    /* The accuracy promise allows a long sum 1e-5 x 2^24 + 1024 roundings, which is 1191. This
     * leaves some for the bias and the totals, and takes 3x3 taps of 128 channels in one part. */
    SP_LONGEST_SUM = 1152,
    SP_TOTAL_VECTORS = 768, /* the most outputs that are totalled at once */
};

typedef struct sp_totals {
    const sp_tile *tile;
    sp_fold_op op;
    int64_t count; /* of outputs */
    char *partial; /* where the kernel writes them, end to end */
    char *running;
    bool begun;
} sp_totals;

/* Call after sp_cut(), for a pass that may have a long window. */
void sp_reserve_totals(const sp_plan *plan, sp_pass *pass);

sp_totals sp_totals_open(const sp_tile *tile, sp_fold_op op, int64_t count);

/* Takes in what totals->partial holds. */
void sp_totals_add(sp_totals *totals);

/* Returns the results as lanes, laid out as the partial results were. */
char *sp_totals_close(const sp_totals *totals);

#endif
