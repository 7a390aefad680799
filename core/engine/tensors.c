/* Copies and conversions of whole tensors. */
#include "core/base/arith.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

bool sp_gather(sp_dtype dtype, void *to, const void *first, int axes, const int64_t *shape,
               const int64_t *steps)
{
    if (sp_dtype_size(dtype) == 0 || axes < 0 || axes > SP_MAX_AXES)
        return false;
    sp_span spans[SP_MAX_AXES];
    int64_t step = 1;
    for (int i = axes - 1; i >= 0; i--) {
        if (shape[i] < 0)
            return false;
        spans[i] = (sp_span){shape[i], step, steps[i]};
        step = sp_times(step, shape[i]);
    }
    if (step == SP_SIZE_LIMIT)
        return false;
    sp_copy_box(&(sp_meter){0}, sp_kernels_for(dtype, SP_ISA_DEFAULT),
                (int64_t)sp_dtype_size(dtype), to, first, spans, axes);
    return true;
}

void sp_from_bytes(float *to, const uint8_t *from, int64_t count)
{
    sp_kernels_for(SP_FLOAT32, SP_ISA_DEFAULT)->from_bytes(to, from, count);
}

void sp_to_bytes(uint8_t *to, const float *from, int64_t count)
{
    sp_kernels_for(SP_FLOAT32, SP_ISA_DEFAULT)->to_bytes(to, from, count);
}
