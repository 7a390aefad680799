/* Winograd's method and the FFT compute a block of cells together. They mix every input cell of the
 * block with every weight, so a cell's error goes by the largest scale near it. Some of those
 * products belong to cells beyond the output's border. The scales are therefore computed with a
 * margin of such cells on each side. */
#ifndef API_DIAGNOSIS_NEARBY_H
#define API_DIAGNOSIS_NEARBY_H

#include "api/diagnosis/computation.h"

/* Whether some implementation is known to compute the op in blocks. The other functions apply only
 * then. */
bool nearby_is_needed(const computation *k);

/* The output's size on a spatial axis, with both margins. */
int64_t nearby_size(const computation *k, int axis);

/* Pads the op that computes the scales, so that its output has the margins. */
void nearby_add_margins(const computation *k, sp_op *op);

/* These ops take the scales with margins. For each cell of the output, the first gives the largest
 * scale near it, and the second its own. */
sp_op nearby_maximum(const computation *k, sp_dtype dtype);
sp_op nearby_crop(const computation *k, sp_dtype dtype);

#endif
