/* Applies an epilogue to an output that is stored in the op's own type. */
#ifndef SP_FINISH_H
#define SP_FINISH_H

#include "core/engine/tiling/plan.h"

/* A function of each element of a float32 output, in place. */
typedef struct sp_activation {
    void (*apply)(const void *context, float *values, int64_t count);
    const void *context;
} sp_activation;

/* The activation follows the epilogue. Either may be NULL. */
typedef struct sp_finishing {
    const sp_epilogue *epilogue;
    const sp_activation *activation;
} sp_finishing;

/* Finishes the tile's part of the output. */
void sp_finish_tile(const sp_tile *tile, sp_finishing finishing);

/* Finishes `count` elements of the output, from number `first` on. */
void sp_finish_run(sp_meter *meter, const sp_plan *plan, char *output, int64_t first, int64_t count,
                   sp_finishing finishing);

#endif
