/* Applies an epilogue to an output that is stored in the op's own type. */
#ifndef SP_FINISH_H
#define SP_FINISH_H

#include "core/engine/tiling/plan.h"

/* Applies the epilogue to the tile's part of the output. */
void sp_finish_tile(const sp_tile *tile, const sp_epilogue *epilogue);

/* Applies the epilogue to `count` elements of the output, from number `first` on. */
void sp_finish_run(sp_meter *meter, const sp_plan *plan, char *output, int64_t first, int64_t count,
                   const sp_epilogue *epilogue);

#endif
