/* Copies between two strided views of a block of elements. */
#ifndef SP_BOX_H
#define SP_BOX_H

#include "../kernels/kernels.h"

/* Up to SP_MAX_AXES spans, in any order. `size` is that of the kernels' element. */
void sp_copy_box(const sp_kernels *kernels, int64_t size, void *to, const void *from,
                 const sp_span *spans, int axes);

#endif
