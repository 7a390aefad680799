/* Values of any element type, and the narrower formats that they may have been rounded to. */
#ifndef API_DIAGNOSIS_ROUNDING_H
#define API_DIAGNOSIS_ROUNDING_H

#include "api/request/tensor.h"

/* Holds every value of every element type exactly. */
typedef long double exact;

exact exact_of(sp_dtype dtype, sp_scalar value);
/* An integer type must be able to hold the value. */
sp_scalar exact_to_scalar(sp_dtype dtype, exact value);

static inline exact exact_at(const tensor *t, int64_t index)
{
    if (t->dtype == SP_FLOAT32)
        return ((const float *)t->data)[index];
    if (t->dtype == SP_FLOAT64)
        return ((const double *)t->data)[index];
    if (t->dtype == SP_INT8)
        return ((const int8_t *)t->data)[index];
    if (t->dtype == SP_UINT8)
        return ((const uint8_t *)t->data)[index];
    return exact_of(t->dtype, tensor_at(t, index));
}

/* The most values that loops over a tensor hold on the stack. */
enum { CELLS_PER_READ = 256 };

/* Reads `count` values that lie `step` apart. A 64-bit integer may be rounded. */
void doubles_read(const tensor *t, int64_t first, int64_t step, int count, double *out);

typedef struct number_format {
    const char *name;
    double epsilon; /* the step from 1 to the next number; 0 if all steps are equal */
    double least_step;
    double largest;
} number_format;

extern const number_format format_float32, format_tf32, format_float16, format_bfloat16,
    format_whole;

/* The format of a float type. */
const number_format *format_of(sp_dtype dtype);

/* The largest relative error of one rounding to a float type. */
static inline double unit_of(sp_dtype dtype)
{
    return format_of(dtype)->epsilon / 2;
}

/* Whether it is float16 or bfloat16. */
static inline bool is_short_float(sp_dtype dtype)
{
    return dtype == SP_FLOAT16 || dtype == SP_BFLOAT16;
}

typedef enum direction { TO_NEAREST_EVEN, TO_NEAREST_AWAY, TOWARD_ZERO, DOWNWARD } direction;

typedef struct rounding {
    const number_format *format; /* NULL leaves values as they are */
    direction direction;
} rounding;

exact rounding_apply(rounding r, exact value);

#endif
