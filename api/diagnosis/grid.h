/* Where the cells of an input or an output lie in memory. */
#ifndef API_DIAGNOSIS_GRID_H
#define API_DIAGNOSIS_GRID_H

#include "samepad.h"

enum { AXIS_IMAGE, AXIS_CHANNEL, AXIS_SPATIAL, GRID_AXES = AXIS_SPATIAL + SP_MAX_RANK };

/* An index on each axis, whatever the layout. Spatial axes that the op lacks hold 0. */
typedef struct cell {
    int64_t at[GRID_AXES];
} cell;

typedef struct grid {
    int axes;
    int order[GRID_AXES]; /* from the slowest axis in memory to the fastest */
    int64_t size[GRID_AXES], step[GRID_AXES];
    int64_t count;
} grid;

/* With `transposed`, height and width trade places in memory. */
grid grid_make(const sp_op *op, sp_layout layout, int64_t channels, const int64_t *sizes,
               bool transposed);

cell grid_locate(const grid *g, int64_t offset);

static inline int64_t grid_offset(const grid *g, const cell *c)
{
    return c->at[0] * g->step[0] + c->at[1] * g->step[1] + c->at[2] * g->step[2] +
           c->at[3] * g->step[3] + c->at[4] * g->step[4];
}

/* Moves to the next cell in memory, and from the last to the first. */
static inline void grid_advance(const grid *g, cell *c)
{
    for (int i = g->axes - 1; i >= 0; i--) {
        int axis = g->order[i];
        if (++c->at[axis] < g->size[axis])
            return;
        c->at[axis] = 0;
    }
}

#endif
