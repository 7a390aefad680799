/* Draws uniform values with SplitMix64. The manual promises these exact values in every release, so
 * no step of the arithmetic may change. */
#include "api/formats/random.h"

#include "api/request/arguments.h"

#include <math.h>

enum { WORK_PER_VALUE = 256 };

typedef struct generator {
    uint64_t seed;
    const field *low, *high; /* read once the type is known */
} generator;

/* Reads a bound that `dtype` can hold. A float keeps the precision of a double. */
static bool read_bound(api_job *job, const field *f, sp_dtype dtype, sp_scalar *bound_out)
{
    if (!read_number(job, f, dtype, bound_out))
        return false;
    return sp_dtype_kind(dtype) != 'f' || read_number(job, f, SP_FLOAT64, bound_out);
}

static bool read_range(api_job *job, const generator *g, const char *name, sp_dtype dtype,
                       sp_scalar *low, sp_scalar *high)
{
    char kind = sp_dtype_kind(dtype);
    *low = kind == 'f' ? (sp_scalar){.f = -1} : sp_dtype_lowest(dtype);
    *high = kind == 'f' ? (sp_scalar){.f = 1} : sp_dtype_highest(dtype);
    if (!read_bound(job, g->low, dtype, low))
        return false;
    if (!read_bound(job, g->high, dtype, high))
        return false;
    if (kind == 'f' && !isfinite(high->f - low->f))
        return FAIL(job, SP_VALUE_ERROR, name, "%s.high minus %s.low must be finite", name, name);
    if (kind == 'f' ? low->f > high->f : kind == 'i' ? low->i > high->i : low->u > high->u)
        return FAIL(job, SP_VALUE_ERROR, name, "%s.low must not be above %s.high%s", name, name,
                    g->low && g->high ? "" : "; for floats they default to -1 and 1");
    return true;
}

static inline sp_scalar float_between(sp_scalar low, sp_scalar high, uint64_t bits)
{
    return (sp_scalar){.f = low.f + (high.f - low.f) * ((double)(bits >> 11) * 0x1p-53)};
}

/* Unsigned arithmetic wraps, which serves signed bounds too. */
static inline sp_scalar integer_between(sp_scalar low, sp_scalar high, uint64_t bits)
{
    unsigned __int128 choices = (unsigned __int128)(high.u - low.u) + 1;
    return (sp_scalar){.u = low.u + (uint64_t)(choices * bits >> 64)};
}

static bool fill(api_job *job, tensor *t)
{
    const generator *g = t->reader;
    sp_scalar low, high;
    if (!read_range(job, g, t->name, t->dtype, &low, &high))
        return false;
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    if (!job_charge_work(job, (double)t->count * WORK_PER_VALUE))
        return false;
    bool is_float = sp_dtype_kind(t->dtype) == 'f';
    for (slice s = {0}; job_next_slice(job, &s, t->count);) {
        if (t->dtype == SP_FLOAT32) {
            for (int64_t i = s.first; i < s.end; i++)
                ((float *)data)[i] = (float)float_between(low, high, random_bits(g->seed, i)).f;
            continue;
        }
        for (int64_t i = s.first; i < s.end; i++)
            sp_store(
                t->dtype, data, i,
                (is_float ? float_between : integer_between)(low, high, random_bits(g->seed, i)));
    }
    return !job->stopped;
}

bool random_describe(api_job *job, tensor *t, const field *seed, const field *low,
                     const field *high)
{
    generator *g;
    sp_scalar value;
    if (!ALLOCATE(job, g, 1))
        return false;
    if (!read_number(job, seed, SP_UINT64, &value))
        return refuse_type(job, seed, "a seed, which is an integer from 0 to 2^64 - 1");
    *g = (generator){value.u, low, high};
    t->reader = g;
    t->fill = fill;
    /* Routes that need no values refuse a wrong range too, as far as that needs no type. */
    if (t->typed || (low && high))
        return read_range(job, g, t->name, t->typed ? t->dtype : SP_FLOAT64, &(sp_scalar){0},
                          &(sp_scalar){0});
    return read_number(job, low ? low : high, SP_FLOAT64, &value);
}
