#include "core/graph/nodes/conversions.h"

#include "core/kernels/formats.h"
#include "core/kernels/isa.h"
#include "core/kernels/math.h"
#include "core/ops/precision.h"

#include <math.h>
#include <string.h>

sp_dtype sp_lane_type(sp_dtype dtype, sp_precision precision)
{
    if (sp_dtype_kind(dtype) != 'f')
        return dtype;
    return dtype == SP_FLOAT64 || precision == SP_PRECISION_EXACT ? SP_FLOAT64 : SP_FLOAT32;
}

sp_scalar sp_cast_scalar(sp_dtype to, sp_dtype from, sp_scalar value)
{
    char to_kind = sp_dtype_kind(to), from_kind = sp_dtype_kind(from);
    if (to_kind == 'f' && from_kind != 'f')
        return (sp_scalar){.f = from_kind == 'i' ? (double)value.i : (double)value.u};
    if (to_kind == 'f' || from_kind != 'f')
        return value;
    if (isnan(value.f))
        return (sp_scalar){0};
    if (value.f <= (double)sp_dtype_lowest(to).i)
        return sp_dtype_lowest(to);
    if (value.f >= (double)sp_dtype_highest(to).u)
        return sp_dtype_highest(to);
    return to_kind == 'i' ? (sp_scalar){.i = (int64_t)value.f}
                          : (sp_scalar){.u = (uint64_t)value.f};
}

static bool is_wide_float(sp_dtype dtype)
{
    return dtype == SP_FLOAT32 || dtype == SP_FLOAT64;
}

static void widen_to_doubles(double *to, sp_dtype dtype, const void *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = dtype == SP_INT8 ? ((const int8_t *)from)[i] : ((const uint8_t *)from)[i];
}

static void narrow_doubles(sp_dtype dtype, uint8_t *to, const double *from, int64_t count)
{
    double low = dtype == SP_INT8 ? INT8_MIN : 0, high = low + UINT8_MAX;
    for (int64_t i = 0; i < count; i++)
        to[i] = isnan(from[i]) ? 0
                               : (uint8_t)(int)(from[i] < low    ? low
                                                : from[i] > high ? high
                                                                 : from[i]);
}

void sp_convert_run(sp_dtype to_type, void *to, sp_dtype from_type, const void *from, int64_t count)
{
    if (to_type == from_type)
        memmove(to, from, (size_t)count * sp_dtype_size(to_type));
    else if (sp_is_short_float(from_type) && is_wide_float(to_type))
        sp_widen(sp_kernels_for(to_type, SP_ISA_DEFAULT), from_type, to, from, count);
    else if (sp_is_short_float(to_type) && is_wide_float(from_type))
        sp_shorten(sp_kernels_for(from_type, SP_ISA_DEFAULT), to_type, to, from, count);
    else if (sp_is_byte(from_type) && to_type == SP_FLOAT32)
        sp_math_kernels()->widen(from_type, to, from, count);
    else if (sp_is_byte(to_type) && from_type == SP_FLOAT32)
        sp_math_kernels()->narrow(to_type, to, from, count);
    else if (sp_is_byte(from_type) && to_type == SP_FLOAT64)
        widen_to_doubles(to, from_type, from, count);
    else if (sp_is_byte(to_type) && from_type == SP_FLOAT64)
        narrow_doubles(to_type, to, from, count);
    else
        for (int64_t i = 0; i < count; i++)
            sp_store(to_type, to, i,
                     sp_cast_scalar(to_type, from_type, sp_load(from_type, from, i)));
}
