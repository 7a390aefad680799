#include "api/ports/reading.h"

#include <math.h>

enum { PROBED_CELLS = 24, SAMPLED_CELLS = 1024, LEAST_CORRELATED_CELLS = 16, WORK_PER_CELL = 60 };

static bool charge_cells(api_job *job, int64_t count)
{
    return job_charge_work(job, (double)count * WORK_PER_CELL);
}

/* ---- Converting ---- */

static float element_of(const tensor *t, int64_t index)
{
    if (t->dtype == SP_INT8)
        return ((const int8_t *)t->data)[index];
    sp_scalar value = tensor_at(t, index);
    char kind = sp_dtype_kind(t->dtype);
    return kind == 'f' ? (float)value.f : kind == 'i' ? (float)value.i : (float)value.u;
}

static bool widen(api_job *job, reading *r)
{
    tensor copy = {.name = r->stored.name, .dtype = SP_FLOAT32, .count = r->stored.count};
    float *values = tensor_allocate(job, &copy);
    if (!values)
        return false;
    for (slice s = {0}; job_next_slice(job, &s, copy.count);)
        for (int64_t i = s.first; i < s.end; i++)
            values[i] = element_of(&r->stored, i);
    r->values = values;
    return !job->stopped;
}

bool reading_open(api_job *job, const tensor *t, sp_scaling scaling, reading *out)
{
    *out = (reading){*t, t->data, .scale = 1, .is_quantized = scaling.scale > 0};
    if (out->is_quantized) {
        out->scale = scaling.scale;
        out->zero = (float)scaling.zero_point;
    }
    if (!charge_cells(job, t->count))
        return false;
    if (t->dtype != SP_FLOAT32 && !widen(job, out))
        return false;
    double sum = 0, squares = 0, finite = 0;
    for (slice s = {0}; job_next_slice(job, &s, t->count);) {
        for (int64_t i = s.first; i < s.end; i++) {
            double x = reading_at(out, i);
            if (!isfinite(x))
                continue;
            sum += x;
            squares += x * x;
            finite++;
        }
    }
    if (finite > 0) {
        out->rms = sqrt(squares / finite);
        out->deviation = sqrt(fmax(squares / finite - sum / finite * (sum / finite), 0));
    }
    return !job->stopped;
}

void reading_close(api_job *job, const reading *r)
{
    if (r->values != r->stored.data)
        arena_free(job->arena, (void *)r->values);
}

static sp_scalar scalar_of(double number, sp_dtype dtype, sp_scaling scaling)
{
    if (sp_dtype_kind(dtype) == 'f')
        return (sp_scalar){.f = number};
    if (scaling.scale > 0)
        number = number / scaling.scale + scaling.zero_point;
    /* The bounds of a 64-bit type are not doubles, so those of 53 bits stand in. */
    double low = fmax((double)sp_dtype_lowest(dtype).i, -0x1p53);
    double high = fmin((double)sp_dtype_highest(dtype).u, 0x1p53);
    return (sp_scalar){.i = (int64_t)fmin(fmax(nearbyint(number), low), high)};
}

bool reading_store(api_job *job, const reading *r, sp_dtype dtype, sp_scaling scaling, tensor *out)
{
    *out = r->stored;
    out->dtype = dtype;
    out->data = r->values;
    if (dtype == SP_FLOAT32 && !r->is_quantized)
        return true;
    void *data = charge_cells(job, 4 * out->count) ? tensor_allocate(job, out) : NULL;
    for (slice s = {0}; data && job_next_slice(job, &s, out->count);)
        for (int64_t i = s.first; i < s.end; i++)
            sp_store(dtype, data, i, scalar_of(reading_at(r, i), dtype, scaling));
    return data && !job->stopped;
}

/* ---- Arrangements ---- */

/* An arrangement transposes one matrix for each image. This is its size on our side. */
typedef struct matrix {
    int64_t rows, columns;
} matrix;

static matrix matrix_of(const tensor *ours, arrangement a)
{
    if (a == AS_OURS || ours->rank < 3 || ours->count == 0)
        return (matrix){1, 1};
    int64_t image = ours->count / ours->shape[0];
    int64_t rows = a == SECOND_AXIS_LAST ? ours->shape[1] : image / ours->shape[ours->rank - 1];
    return (matrix){rows, image / rows};
}

bool arrangement_is_distinct(const tensor *ours, arrangement a)
{
    matrix m = matrix_of(ours, a);
    if (a == LAST_AXIS_SECOND && m.rows == matrix_of(ours, SECOND_AXIS_LAST).rows)
        return false;
    return a == AS_OURS || (m.rows > 1 && m.columns > 1);
}

tensor arrangement_apply(const tensor *ours, arrangement a)
{
    tensor theirs = {.dtype = ours->dtype, .rank = ours->rank, .count = ours->count};
    int moved = ours->rank - 1, shift = a == SECOND_AXIS_LAST ? 1 : a == AS_OURS ? 0 : moved - 1;
    theirs.shape[0] = ours->shape[0];
    for (int i = 0; i < moved; i++)
        theirs.shape[1 + i] = ours->shape[1 + (i + shift) % moved];
    return theirs;
}

int64_t arrangement_locate(const tensor *ours, arrangement a, int64_t index)
{
    matrix m = matrix_of(ours, a);
    int64_t within = index % (m.rows * m.columns);
    return index - within + within % m.columns * m.rows + within / m.columns;
}

bool reading_rearrange(api_job *job, const reading *theirs, const tensor *ours, arrangement a,
                       reading *out)
{
    matrix m = matrix_of(ours, a);
    *out = *theirs;
    out->stored.rank = ours->rank;
    memcpy(out->stored.shape, ours->shape, sizeof ours->shape);
    if (m.rows == 1 || m.columns == 1)
        return true;
    tensor copy = {.name = theirs->stored.name, .dtype = SP_FLOAT32, .count = ours->count};
    float *values = charge_cells(job, copy.count) ? tensor_allocate(job, &copy) : NULL;
    const int64_t shape[] = {ours->shape[0], m.rows, m.columns};
    const int64_t steps[] = {m.rows * m.columns, 1, m.rows};
    out->values = values;
    return values && tensor_gather(job, SP_FLOAT32, values, theirs->values, 3, shape, steps);
}

void reading_close_rearranged(api_job *job, const reading *theirs, const reading *rearranged)
{
    if (rearranged->values != theirs->values)
        arena_free(job->arena, (void *)rearranged->values);
}

/* ---- Comparing ---- */

/* It is 0 for two NaNs or two equal infinities, and infinite if only one side is finite. */
static double error_of(double ours, double theirs)
{
    double error = fabs(ours - theirs);
    if (!isnan(error))
        return error;
    return isnan(ours) == isnan(theirs) ? 0 : INFINITY;
}

static double clamp(const allowance *allowed, double x)
{
    return x < allowed->low ? allowed->low : x > allowed->high ? allowed->high : x;
}

static bool is_allowed(const allowance *allowed, double ours, double error)
{
    return error == 0 ||
           (isfinite(error) && error <= allowed->floor + allowed->of_value * fabs(ours));
}

/* Spreads samples by the golden ratio, so that they fall into step with no axis. */
static int64_t sample_index(int number, int samples, int64_t count)
{
    if (count <= samples)
        return number;
    double place = (number + 0.5) * 0.6180339887498949;
    return (int64_t)((place - floor(place)) * (double)count);
}

bool reading_probe(const reading *ours, const reading *theirs, arrangement a,
                   const allowance *allowed)
{
    int64_t count = ours->stored.count;
    for (int i = 0; i < PROBED_CELLS && i < count; i++) {
        int64_t index = sample_index(i, PROBED_CELLS, count);
        double x = clamp(allowed, reading_at(ours, index));
        double y = clamp(allowed, reading_at(theirs, arrangement_locate(&ours->stored, a, index)));
        if (!is_allowed(allowed, x, error_of(x, y)))
            return false;
    }
    return true;
}

bool reading_measure(api_job *job, const reading *ours, const reading *theirs,
                     const allowance *allowed, distance *out)
{
    int64_t count = ours->stored.count;
    double squares = 0, clamped_squares = 0;
    distance d = {0};
    if (!charge_cells(job, count))
        return false;
    for (slice s = {0}; job_next_slice(job, &s, count);) {
        for (int64_t i = s.first; i < s.end; i++) {
            double x = reading_at(ours, i), y = reading_at(theirs, i), error = error_of(x, y);
            d.largest = error > d.largest ? error : d.largest;
            squares += error * error;
            if (x < allowed->low || x > allowed->high || y < allowed->low || y > allowed->high) {
                error = error_of(clamp(allowed, x), clamp(allowed, y));
                d.clamped++;
            }
            clamped_squares += error * error;
            d.wrong += !is_allowed(allowed, x, error);
        }
    }
    d.rms = count > 0 ? sqrt(squares / (double)count) : 0;
    d.agrees = d.wrong == 0;
    if (allowed->rms > 0 && clamped_squares > allowed->rms * allowed->rms * (double)count)
        d.agrees = false;
    *out = d;
    return !job->stopped;
}

double moments_correlation(const moments *m)
{
    double xx = m->xx - m->x * m->x / m->count, yy = m->yy - m->y * m->y / m->count;
    if (!(xx > 1e-12 * m->xx && yy > 1e-12 * m->yy))
        return NAN;
    return (m->xy - m->x * m->y / m->count) / sqrt(xx * yy);
}

double reading_correlate(const reading *ours, const reading *theirs, arrangement a)
{
    int64_t count = ours->stored.count;
    moments m = {0};
    for (int i = 0; i < SAMPLED_CELLS && i < count; i++) {
        int64_t index = sample_index(i, SAMPLED_CELLS, count);
        float x = ours->values[index];
        float y = theirs->values[arrangement_locate(&ours->stored, a, index)];
        if (isfinite(x) && isfinite(y))
            moments_add(&m, x, y);
    }
    return m.count < LEAST_CORRELATED_CELLS ? 0 : fmax(moments_correlation(&m), 0);
}
