/* A quantized patch as 16-bit words from which the zero point has been subtracted. */
#ifndef SP_QUANTIZED_WORDS_H
#define SP_QUANTIZED_WORDS_H

#include "core/engine/tiling/patch.h"

/* Call after sp_cut(), for a pass that always copies. Returns the words' offset into scratch. */
size_t sp_reserve_words(const sp_plan *plan, sp_pass *pass);

/* Points the patch at its words, which have the same steps. */
void sp_widen_patch(const sp_tile *tile, sp_patch *patch, size_t words);

/* Lets kernels read up to `elements` past a patch in scratch memory, for lanes whose weight is 0 or
 * whose result is not stored. Call it after reserving the patch and its words. */
void sp_reserve_slack(sp_pass *pass, int64_t elements);

#endif
