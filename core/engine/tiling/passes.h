/* Turns an op into passes. */
#ifndef SP_PASSES_H
#define SP_PASSES_H

#include "core/engine/tiling/plan.h"

/* Each pass costs a few hundred bytes and its own packing, so a small op gets at most so many. */
enum { SP_MAX_PASSES = 4096 };

/* At most how many passes sp_lower() makes. */
int64_t sp_count_passes(const sp_op *op);

/* How many outputs the longest of those passes has along x. */
int64_t sp_outputs_in_row(const sp_problem *problem);

/* One pass for a forward op. A transposed convolution gets one for each set of outputs that share
 * their taps, a stride apart. False means out of memory, or stopped. */
bool sp_lower(sp_plan *plan);

/* One pass for a forward op, which keeps even the taps that lie on padding for every output. */
bool sp_lower_with_all_taps(sp_plan *plan);

/* For a forward op of stride 1: a pass for each set of outputs a dilation apart, among which the
 * window acts as an undilated one. */
bool sp_lower_by_dilation(sp_plan *plan);

/* The pass of `owner`, a plan for the same filter, that has the same taps as `pass`. */
const sp_pass *sp_pass_with_same_taps(const sp_plan *plan, const sp_pass *pass,
                                      const sp_plan *owner);

/* The taps of output number `output` that lie on the input. There may be none. */
typedef struct sp_range {
    int64_t first, end;
} sp_range;
sp_range sp_taps_on_input(const sp_line *line, int64_t output);

#endif
