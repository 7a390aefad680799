/* Copies between two strided views of a block of elements. */
#ifndef SP_BOX_H
#define SP_BOX_H

#include "core/base/meter.h"
#include "core/kernels/kernels.h"

/* Up to SP_MAX_AXES spans, in any order. `size` is that of the kernels' element. Returns false,
 * with the copy unfinished, if the meter stops. */
bool sp_copy_box(sp_meter *meter, const sp_kernels *kernels, int64_t size, void *to,
                 const void *from, const sp_span *spans, int axes);

/* Copies `count` contiguous elements in the same way. A NULL `from` writes zeros. */
bool sp_copy_run(sp_meter *meter, const sp_kernels *kernels, int64_t size, void *to,
                 const void *from, int64_t count);

#endif
