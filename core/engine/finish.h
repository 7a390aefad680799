/* Epilogues. */
#ifndef SP_FINISH_H
#define SP_FINISH_H

#include "plan.h"

/* Applies it to the tile's part of the output. */
void sp_finish_tile(const sp_tile *tile, const sp_epilogue *epilogue);

#endif
