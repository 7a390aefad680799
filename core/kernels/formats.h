/* Picks the kernel that converts between float lanes and a shorter format. */
#ifndef SP_FORMATS_H
#define SP_FORMATS_H

#include "core/kernels/kernels.h"

/* `type` is SP_FLOAT16 or SP_BFLOAT16, or for float32 lanes SP_UINT8. */
void sp_widen(const sp_kernels *kernels, sp_dtype type, void *lanes, const void *from,
              int64_t count);
void sp_shorten(const sp_kernels *kernels, sp_dtype type, void *to, const void *lanes,
                int64_t count);

/* From lanes to lanes, which may be the same. `format` is FLOAT16, BFLOAT16 or TF32. */
void sp_round(const sp_kernels *kernels, int64_t lane_size, sp_precision format, void *to,
              const void *from, int64_t count);

#endif
