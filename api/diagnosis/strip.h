/* A quick first ruling on neighbouring cells, in double. It settles the bulk of an output, and
 * leaves every cell that is in doubt to judge_cell(). */
#ifndef API_DIAGNOSIS_STRIP_H
#define API_DIAGNOSIS_STRIP_H

#include "api/diagnosis/judge.h"

typedef enum finding { CELL_AGREES, CELL_DIFFERS, CELL_IN_DOUBT } finding;

/* Consecutive cells along the fastest axis of a grid. The numbers of a cell in doubt are unset. */
typedef struct strip {
    const grid *grid;
    int axis;
    cell first;
    int count;
    int64_t done; /* cells of the grid before this strip */

    bool all_agree;
    double largest_error; /* meaningful if all agree */
    finding findings[CELLS_PER_READ];
    double expected[CELLS_PER_READ], got[CELLS_PER_READ];
    double errors[CELLS_PER_READ], allowed[CELLS_PER_READ];
} strip;

/* Places the strip before the first cell of `g`, which must outlive it. */
void strip_begin(strip *s, const grid *g);

/* Moves on, charges for the new cells and rules on them. False after the last cell, or if the
 * inquiry has failed. The judge must have results. */
bool strip_next(strip *s, const judge *j);

static inline cell strip_cell(const strip *s, int index)
{
    cell c = s->first;
    c.at[s->axis] += index;
    return c;
}

#endif
