#include "api/diagnosis/rounding.h"

#include <float.h>
#include <math.h>

const number_format format_float32 = {"float32", 0x1p-23, 0x1p-149, FLT_MAX};
const number_format format_tf32 = {"tf32", 0x1p-10, 0x1p-136, FLT_MAX};
const number_format format_float16 = {"float16", 0x1p-10, 0x1p-24, 65504};
const number_format format_bfloat16 = {"bfloat16", 0x1p-7, 0x1p-133, FLT_MAX};
const number_format format_whole = {"whole", 0, 1, DBL_MAX};

const number_format *format_of(sp_dtype dtype)
{
    static const number_format float64 = {"float64", DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX};
    if (is_short_float(dtype))
        return dtype == SP_FLOAT16 ? &format_float16 : &format_bfloat16;
    return dtype == SP_FLOAT32 ? &format_float32 : &float64;
}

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

static void widen(const float *values, int64_t step, int count, double *out)
{
    enum { LANES = 8 }; /* A fixed count lets the compiler use vectors. */
    int i = 0;
    for (; step == 1 && i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            (out + i)[lane] = (values + i)[lane];
    for (; i < count; i++)
        out[i] = values[i * step];
}

void doubles_read(const tensor *t, int64_t first, int64_t step, int count, double *out)
{
    if (t->dtype == SP_FLOAT32) {
        widen((const float *)t->data + first, step, count, out);
    } else if (t->dtype == SP_FLOAT64 && step == 1) {
        memcpy(out, (const double *)t->data + first, (size_t)count * sizeof *out);
    } else if (t->dtype == SP_FLOAT64) {
        const double *values = (const double *)t->data + first;
        for (int i = 0; i < count; i++)
            out[i] = values[i * step];
    } else {
        for (int i = 0; i < count; i++)
            out[i] = (double)exact_at(t, first + i * step);
    }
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

/* 0 for a subnormal value. It is several times quicker than frexp() and ldexp(). */
static double power_of_two_below(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= UINT64_C(0x7ff) << 52;
    memcpy(&value, &bits, sizeof value);
    return value;
}

exact rounding_apply(rounding r, exact value)
{
    if (!r.format || !isfinite(value))
        return value;
    double unit = power_of_two_below((double)value) * r.format->epsilon;
    if (unit < r.format->least_step)
        unit = r.format->least_step;
    double rounded = round_to_whole((double)value / unit, r.direction) * unit;
    return fabs(rounded) > r.format->largest ? copysign(INFINITY, rounded) : rounded;
}
