/* Epilogues. */
#ifndef SP_FINISH_H
#define SP_FINISH_H

#include "core/engine/tiling/plan.h"

/* Applies it to the tile's part of the output. */
void sp_finish_tile(const sp_tile *tile, const sp_epilogue *epilogue);

/* Applies it to `count` elements of the output, from number `first` on. */
void sp_finish_run(sp_meter *meter, const sp_plan *plan, char *output, int64_t first, int64_t count,
                   const sp_epilogue *epilogue);

#endif
