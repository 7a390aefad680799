/* Decides how the pooling algorithm folds each axis of a window. Planning and running both ask. */
#ifndef SP_POOLING_METHOD_H
#define SP_POOLING_METHOD_H

#include "core/engine/algorithms/scanning.h"

enum { SP_SMALL_WINDOW = 9 }; /* taps; measured */

typedef struct sp_pooling_state {
    sp_scan_state scan;    /* for the tiles whose NaNs need it; it must come first */
    int64_t longest_slide; /* in taps */
    double weight;         /* of every tap of a convolution */
    /* Offsets into scratch memory. Two buffers hold the axes' results, and then each level has one.
     */
    size_t buffers, divisors, row_divisors;
    size_t buffer_bytes;
} sp_pooling_state;

static inline const sp_pooling_state *sp_pooling_state_of(const sp_pass *pass)
{
    return pass->state;
}

/* Whether the window is small enough to be folded in one step, and not axis by axis. */
bool sp_folds_whole_window(const sp_pass *pass);

/* Whether each column of a small window is folded once, for the three outputs that read it. */
bool sp_shares_columns(const sp_pass *pass);

/* Whether the axis is folded by the sliding kernel. */
bool sp_slides(const sp_pass *pass, int axis);

/* For such an axis, how many taps one output's window lies after the last one's. */
static inline int64_t sp_slide_spacing(const sp_line *line)
{
    return line->stride / line->dilation;
}

/* How many of `terms` terms the next level should fold, or 0 if it is not worth one. */
int64_t sp_next_radix(const sp_pass *pass, int axis, int64_t terms);

/* Returns the loads per output, and sets *levels_out to the most levels that any axis needs. */
double sp_count_loads(const sp_pass *pass, int64_t *levels_out);

#endif
