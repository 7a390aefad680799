#include "core/kernels/formats.h"

#include "core/base/arith.h"

void sp_widen(const sp_kernels *kernels, sp_dtype type, void *lanes, const void *from,
              int64_t count)
{
    if (type == SP_UINT8)
        kernels->from_bytes(lanes, from, count);
    else if (type == SP_BFLOAT16)
        kernels->from_bfloat(lanes, from, count);
    else
        kernels->from_half(lanes, from, count);
}

void sp_shorten(const sp_kernels *kernels, sp_dtype type, void *to, const void *lanes,
                int64_t count)
{
    if (type == SP_UINT8)
        kernels->to_bytes(to, lanes, count);
    else if (type == SP_BFLOAT16)
        kernels->to_bfloat(to, lanes, count);
    else
        kernels->to_half(to, lanes, count);
}

void sp_round(const sp_kernels *kernels, int64_t lane_size, sp_precision format, void *to,
              const void *from, int64_t count)
{
    if (format == SP_PRECISION_TF32) {
        kernels->round_to_tf32(to, from, count);
        return;
    }
    enum { AT_ONCE = 1024 };
    uint16_t shortened[AT_ONCE];
    sp_dtype type = format == SP_PRECISION_FLOAT16 ? SP_FLOAT16 : SP_BFLOAT16;
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        int64_t batch = sp_min(count - done, AT_ONCE), offset = done * lane_size;
        sp_shorten(kernels, type, shortened, (const char *)from + offset, batch);
        sp_widen(kernels, type, (char *)to + offset, shortened, batch);
    }
}
