/* The scanning algorithm's parts, on which the pooling algorithm falls back. */
#ifndef SP_SCANNING_H
#define SP_SCANNING_H

#include "core/engine/tiling/plan.h"

/* The state of a pass: offsets into scratch memory. */
typedef struct sp_scan_state {
    size_t winners, index_offsets;
} sp_scan_state;

bool sp_can_scan(const sp_plan *plan);

/* Call after sp_cut(), for a masked pass. */
void sp_scan_reserve(const sp_plan *plan, sp_pass *pass);

void sp_scan_tile(const sp_tile *tile);

#endif
