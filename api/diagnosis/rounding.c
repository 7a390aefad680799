#include "rounding.h"

#include <float.h>
#include <math.h>

const number_format format_float32 = {"float32", 24, -149, FLT_MAX};
const number_format format_tf32 = {"tf32", 11, -136, FLT_MAX};
const number_format format_float16 = {"float16", 11, -24, 65504};
const number_format format_bfloat16 = {"bfloat16", 8, -133, FLT_MAX};
const number_format format_whole = {"whole", DBL_MANT_DIG, 0, DBL_MAX};

exact exact_of(sp_dtype dtype, sp_scalar value)
{
    char kind = sp_dtype_kind(dtype);
    return kind == 'f' ? (exact)value.f : kind == 'i' ? (exact)value.i : (exact)value.u;
}

sp_scalar exact_to_scalar(sp_dtype dtype, exact value)
{
    if (sp_dtype_kind(dtype) == 'f')
        return sp_narrow(dtype, (sp_scalar){.f = (double)value});
    return value < 0 ? (sp_scalar){.i = (int64_t)value} : (sp_scalar){.u = (uint64_t)value};
}

static double round_to_whole(double value, direction d)
{
    switch (d) {
    case TO_NEAREST_EVEN:
        return rint(value);
    case TO_NEAREST_AWAY:
        return round(value);
    case TOWARD_ZERO:
        return trunc(value);
    case DOWNWARD:
        return floor(value);
    }
    return value;
}

exact rounding_apply(rounding r, exact value)
{
    if (!r.format || !isfinite(value))
        return value;
    int exponent;
    frexp((double)value, &exponent);
    exponent -= r.format->digits;
    double unit =
        ldexp(1, exponent > r.format->least_exponent ? exponent : r.format->least_exponent);
    double rounded = round_to_whole((double)value / unit, r.direction) * unit;
    return fabs(rounded) > r.format->largest ? copysign(INFINITY, rounded) : rounded;
}
