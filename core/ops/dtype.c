/* The element types, one element at a time. */
#include "core/base/bfloat.h"
#include "core/base/half.h"
#include "samepad/base.h"

#include <float.h>

typedef struct type_facts {
    const char *name;
    char kind;
    size_t size;
    sp_scalar lowest, highest;
} type_facts;

static const type_facts types[SP_DTYPE_COUNT] = {
    [SP_FLOAT16] = {"float16", 'f', 2, {.f = -65504}, {.f = 65504}},
    [SP_BFLOAT16] = {"bfloat16", 'f', 2, {.f = -0x1.fep127}, {.f = 0x1.fep127}},
    [SP_FLOAT32] = {"float32", 'f', 4, {.f = -FLT_MAX}, {.f = FLT_MAX}},
    [SP_FLOAT64] = {"float64", 'f', 8, {.f = -DBL_MAX}, {.f = DBL_MAX}},
    [SP_INT8] = {"int8", 'i', 1, {.i = INT8_MIN}, {.i = INT8_MAX}},
    [SP_INT16] = {"int16", 'i', 2, {.i = INT16_MIN}, {.i = INT16_MAX}},
    [SP_INT32] = {"int32", 'i', 4, {.i = INT32_MIN}, {.i = INT32_MAX}},
    [SP_INT64] = {"int64", 'i', 8, {.i = INT64_MIN}, {.i = INT64_MAX}},
    [SP_UINT8] = {"uint8", 'u', 1, {.u = 0}, {.u = UINT8_MAX}},
    [SP_UINT16] = {"uint16", 'u', 2, {.u = 0}, {.u = UINT16_MAX}},
    [SP_UINT32] = {"uint32", 'u', 4, {.u = 0}, {.u = UINT32_MAX}},
    [SP_UINT64] = {"uint64", 'u', 8, {.u = 0}, {.u = UINT64_MAX}},
};

static const type_facts *facts_of(sp_dtype dtype)
{
    static const type_facts unknown = {.name = "unknown"};
    return (unsigned)dtype < SP_DTYPE_COUNT ? &types[dtype] : &unknown;
}

const char *sp_dtype_name(sp_dtype dtype)
{
    return facts_of(dtype)->name;
}

size_t sp_dtype_size(sp_dtype dtype)
{
    return facts_of(dtype)->size;
}

char sp_dtype_kind(sp_dtype dtype)
{
    return facts_of(dtype)->kind;
}

sp_scalar sp_dtype_lowest(sp_dtype dtype)
{
    return facts_of(dtype)->lowest;
}

sp_scalar sp_dtype_highest(sp_dtype dtype)
{
    return facts_of(dtype)->highest;
}

sp_scalar sp_load(sp_dtype dtype, const void *tensor, int64_t index)
{
    switch (dtype) {
    case SP_FLOAT16:
        return (sp_scalar){.f = sp_half_to_float(((const uint16_t *)tensor)[index])};
    case SP_BFLOAT16:
        return (sp_scalar){.f = sp_bfloat_to_float(((const uint16_t *)tensor)[index])};
    case SP_FLOAT32:
        return (sp_scalar){.f = ((const float *)tensor)[index]};
    case SP_FLOAT64:
        return (sp_scalar){.f = ((const double *)tensor)[index]};
    case SP_INT8:
        return (sp_scalar){.i = ((const int8_t *)tensor)[index]};
    case SP_INT16:
        return (sp_scalar){.i = ((const int16_t *)tensor)[index]};
    case SP_INT32:
        return (sp_scalar){.i = ((const int32_t *)tensor)[index]};
    case SP_UINT8:
        return (sp_scalar){.u = ((const uint8_t *)tensor)[index]};
    case SP_UINT16:
        return (sp_scalar){.u = ((const uint16_t *)tensor)[index]};
    case SP_UINT32:
        return (sp_scalar){.u = ((const uint32_t *)tensor)[index]};
    case SP_INT64:
    case SP_UINT64:
        return (sp_scalar){.u = ((const uint64_t *)tensor)[index]};
    default:
        return (sp_scalar){0};
    }
}

void sp_store(sp_dtype dtype, void *tensor, int64_t index, sp_scalar value)
{
    switch (dtype) {
    case SP_FLOAT16:
        ((uint16_t *)tensor)[index] = sp_half_from_double(value.f);
        break;
    case SP_BFLOAT16:
        ((uint16_t *)tensor)[index] = sp_bfloat_from_double(value.f);
        break;
    case SP_FLOAT32:
        ((float *)tensor)[index] = (float)value.f;
        break;
    case SP_FLOAT64:
        ((double *)tensor)[index] = value.f;
        break;
    case SP_INT8:
    case SP_UINT8:
        ((uint8_t *)tensor)[index] = (uint8_t)value.u;
        break;
    case SP_INT16:
    case SP_UINT16:
        ((uint16_t *)tensor)[index] = (uint16_t)value.u;
        break;
    case SP_INT32:
    case SP_UINT32:
        ((uint32_t *)tensor)[index] = (uint32_t)value.u;
        break;
    case SP_INT64:
    case SP_UINT64:
        ((uint64_t *)tensor)[index] = value.u;
        break;
    default:
        break;
    }
}

sp_scalar sp_narrow(sp_dtype dtype, sp_scalar value)
{
    if ((unsigned)dtype >= SP_DTYPE_COUNT)
        return (sp_scalar){0};
    if (dtype == SP_FLOAT16)
        value.f = sp_half_to_float(sp_half_from_double(value.f));
    else if (dtype == SP_BFLOAT16)
        value.f = sp_bfloat_to_float(sp_bfloat_from_double(value.f));
    else if (dtype == SP_FLOAT32)
        value.f = (float)value.f;
    else if (types[dtype].kind == 'u')
        value.u &= types[dtype].highest.u;
    else if (types[dtype].kind == 'i') /* shift the range to start at 0, wrap, and shift back */
        value.u = ((value.u - types[dtype].lowest.u) & (2 * types[dtype].highest.u + 1)) +
                  types[dtype].lowest.u;
    return value;
}
