#include "api/diagnosis/grid.h"

#include <assert.h>

grid grid_make(const sp_op *op, sp_layout layout, int64_t channels, const int64_t *sizes,
               bool transposed)
{
    assert(!transposed || op->rank >= 2);
    grid g = {.size = {op->batch, channels}, .count = 1};
    g.order[g.axes++] = AXIS_IMAGE;
    if (layout == SP_CHANNELS_FIRST)
        g.order[g.axes++] = AXIS_CHANNEL;
    for (int i = 0; i < op->rank; i++) {
        bool trades = transposed && i >= op->rank - 2;
        g.size[AXIS_SPATIAL + i] = sizes[i];
        g.order[g.axes++] = AXIS_SPATIAL + (trades ? 2 * op->rank - 3 - i : i);
    }
    if (layout == SP_CHANNELS_LAST)
        g.order[g.axes++] = AXIS_CHANNEL;
    for (int i = g.axes - 1; i >= 0; i--) {
        g.step[g.order[i]] = g.count;
        g.count *= g.size[g.order[i]];
    }
    return g;
}

cell grid_locate(const grid *g, int64_t offset)
{
    assert(offset >= 0 && offset < g->count);
    cell c = {0};
    for (int axis = 0; axis < g->axes; axis++)
        c.at[axis] = offset / g->step[axis] % g->size[axis];
    return c;
}
