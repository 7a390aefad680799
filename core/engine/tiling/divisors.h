/* The divisors of an average pool. A window's is the product of one count along each axis. */
#ifndef SP_DIVISORS_H
#define SP_DIVISORS_H

#include "core/engine/tiling/plan.h"

/* The count along `axis` for the tile's output number `output`. */
double sp_count_cells(const sp_tile *tile, int axis, int64_t output);

/* Writes scale x that count as a lane, `repeats` times for each of the first `outputs` outputs. */
void sp_list_divisors(const sp_tile *tile, int axis, int64_t outputs, int64_t repeats, double scale,
                      char *list);

#endif
