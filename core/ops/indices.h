/* Reads the indices that unpooling is given. A plane is one channel of one image. */
#ifndef SP_INDICES_H
#define SP_INDICES_H

#include "core/base/meter.h"
#include "core/ops/problem.h"

enum { SP_NO_CELL = -1 };

/* The index of the plane's first output cell. */
static inline int64_t sp_first_index_of(const sp_problem *problem, int64_t image, int64_t channel)
{
    return image * problem->index.batch + channel * problem->index.channel;
}

/* The row-major number of the output cell that `index` names in the plane whose first index is
 * `first`, or SP_NO_CELL if it names none there. */
int64_t sp_cell_of_index(const sp_problem *problem, int64_t first, int64_t index);

/* Fails on the plane's first index that names no cell. It passes if the meter stops. */
bool sp_check_indices(const sp_problem *problem, const int64_t *indices, int64_t image,
                      int64_t channel, sp_meter *meter, sp_error *error);

#endif
