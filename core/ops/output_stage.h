/* What happens to a window's result, in this order:
 *
 *     1. the bias is added, and the result is rounded to the op's precision;
 *     2. the epilogue's other tensor is added or subtracted;
 *     3. the epilogue clips;
 *     4. the value is narrowed to the output's own type.
 *
 * This is the definition. The fast algorithms do the same to whole tiles, and are tested against
 * it. */
#ifndef SP_OUTPUT_STAGE_H
#define SP_OUTPUT_STAGE_H

#include "core/ops/problem.h"

/* Step 1. `bias` may be NULL. */
sp_scalar sp_apply_bias(const sp_problem *problem, const void *bias, int64_t channel,
                        sp_scalar result);

/* Step 1 of a quantized op, which requantizes and clamps too. Its epilogue works in the output's
 * type. `bias` may be NULL. */
sp_stages sp_conclude_quantized(const sp_problem *problem, const void *bias, int64_t channel,
                                const sp_accumulator *accumulator);

/* Step 1 of an output that no tap reaches, quantized or not. */
sp_scalar sp_output_of_no_taps(const sp_problem *problem, const void *bias, int64_t channel);

/* Steps 2 to 4, for the flat index `cell` of the output. `epilogue` may be NULL. */
void sp_store_output(const sp_problem *problem, const sp_epilogue *epilogue, void *output,
                     int64_t cell, sp_scalar value);

#endif
