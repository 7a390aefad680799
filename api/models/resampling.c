/* The rows are resampled first, and then the columns. Like Pillow, each pass rounds to the
 * photograph's type. Only the pixels that the crop keeps are computed. */
#include "api/models/resampling.h"

#include <assert.h>
#include <math.h>

enum { WORK_PER_TAP = 32 };

/* ---- Weights ---- */

static double triangle(double distance)
{
    return fmax(1 - distance, 0);
}

/* Keys's cubic, with a = -0.5. */
static double cubic(double distance)
{
    if (distance < 1)
        return (1.5 * distance - 2.5) * distance * distance + 1;
    return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

static const struct {
    double (*weight)(double distance);
    double radius; /* in cells of the coarser of the two grids */
} filters[] = {[INTERPOLATE_BILINEAR] = {triangle, 1}, [INTERPOLATE_BICUBIC] = {cubic, 2}};

/* The cells of the photograph that make up one cell of the result. */
typedef struct span {
    int64_t first, count;
    float *weights;
} span;

static bool weigh(api_job *job, interpolation kind, int64_t size, double step, int64_t cell,
                  span *s)
{
    double width = fmax(step, 1), radius = filters[kind].radius * width;
    double centre = ((double)cell + 0.5) * step, total = 0;
    s->first = (int64_t)fmax(centre - radius + 0.5, 0);
    s->count = (int64_t)fmin(centre + radius + 0.5, (double)size) - s->first;
    if (!ALLOCATE(job, s->weights, s->count))
        return false;
    for (int64_t i = 0; i < s->count; i++) {
        double distance = fabs((double)(s->first + i) + 0.5 - centre) / width;
        s->weights[i] = (float)filters[kind].weight(distance);
        total += s->weights[i];
    }
    for (int64_t i = 0; i < s->count; i++)
        s->weights[i] = (float)(s->weights[i] / total);
    return job_tick(job, s->count);
}

typedef struct spans {
    span *each;
    int64_t count;
    int64_t first, end; /* the cells that any of them reads */
    double taps;        /* of them all */
} spans;

static bool find_spans(api_job *job, interpolation kind, int64_t size, resampled_axis axis,
                       spans *s)
{
    *s = (spans){.count = axis.count};
    if (!ALLOCATE(job, s->each, axis.count))
        return false;
    double step = (double)size / (double)axis.resized;
    for (int64_t i = 0; i < axis.count; i++) {
        if (!weigh(job, kind, size, step, axis.first + i, &s->each[i]))
            return false;
        s->taps += (double)s->each[i].count;
    }
    s->first = s->each[0].first;
    s->end = s->each[axis.count - 1].first + s->each[axis.count - 1].count;
    return true;
}

/* ---- Passes ---- */

typedef float pixel __attribute__((vector_size(RESAMPLED_CHANNELS * sizeof(float))));

static pixel round_samples(pixel p, float highest)
{
    for (int c = 0; c < RESAMPLED_CHANNELS; c++)
        p[c] = p[c] <= 0 ? 0 : p[c] >= highest ? highest : (float)(int)(p[c] + 0.5F);
    return p;
}

/* The weights are those of ITU-R BT.601. */
static void keep_luma(float *row, int64_t width, int64_t channels)
{
    for (float *p = row; p < row + width * channels; p += channels)
        p[0] = floorf(0.299F * p[0] + 0.587F * p[1] + 0.114F * p[2] + 0.5F);
}

static void load_row(float *to, const tensor *photo, int64_t y)
{
    int64_t count = photo->shape[1] * photo->shape[2];
    if (photo->dtype == SP_UINT8) {
        sp_from_bytes(to, (const uint8_t *)photo->data + y * count, count);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        to[i] = ((const uint16_t *)photo->data)[y * count + i];
}

/* Reads whole pixels, so `row` must have a spare one at its end. */
static void resample_row(pixel *to, const float *row, int64_t channels, const spans *columns,
                         float highest)
{
    for (const span *s = columns->each; s < columns->each + columns->count; s++) {
        pixel sum = {0};
        for (int64_t i = 0; i < s->count; i++) {
            pixel p;
            memcpy(&p, row + (s->first + i) * channels, sizeof p);
            sum += p * s->weights[i];
        }
        *to++ = round_samples(sum, highest);
    }
}

static bool blend_rows(api_job *job, pixel *to, const pixel *first, int64_t width, const span *s,
                       float highest)
{
    memset(to, 0, (size_t)width * sizeof *to);
    for (int64_t i = 0; i < s->count; i++) {
        for (int64_t x = 0; x < width; x++)
            to[x] += first[i * width + x] * s->weights[i];
        if (!job_tick(job, width))
            return false;
    }
    for (int64_t x = 0; x < width; x++)
        to[x] = round_samples(to[x], highest);
    return true;
}

static pixel *allocate_pixels(api_job *job, int64_t count)
{
    tensor pixels = {"the resized image", SP_FLOAT32, .count = count * RESAMPLED_CHANNELS};
    return tensor_allocate(job, &pixels);
}

const float *resample(api_job *job, const tensor *photo, const resampling *how)
{
    int64_t height = photo->shape[0], width = photo->shape[1], channels = photo->shape[2];
    assert(photo->rank == 3 && channels <= RESAMPLED_CHANNELS);
    assert(height <= RESAMPLING_LONGEST_SIDE && width <= RESAMPLING_LONGEST_SIDE);
    spans rows, columns;
    if (!find_spans(job, how->interpolation, height, how->rows, &rows))
        return NULL;
    if (!find_spans(job, how->interpolation, width, how->columns, &columns))
        return NULL;
    int64_t rows_read = rows.end - rows.first;
    double taps = (double)rows_read * columns.taps + rows.taps * (double)columns.count;
    if (!job_charge_work(job, taps * WORK_PER_TAP))
        return NULL;

    float *row, highest = (float)sp_dtype_highest(photo->dtype).u;
    if (!ALLOCATE(job, row, width * channels + RESAMPLED_CHANNELS))
        return NULL;
    pixel *narrowed = allocate_pixels(job, rows_read * columns.count);
    pixel *result = narrowed ? allocate_pixels(job, rows.count * columns.count) : NULL;
    if (!result)
        return NULL;
    for (int64_t y = 0; y < rows_read; y++) {
        load_row(row, photo, rows.first + y);
        if (how->to_gray && channels >= 3)
            keep_luma(row, width, channels);
        resample_row(narrowed + y * columns.count, row, channels, &columns, highest);
        if (!job_tick(job, width + (int64_t)columns.taps))
            return NULL;
    }
    for (int64_t y = 0; y < rows.count; y++) {
        const span *s = &rows.each[y];
        const pixel *first = narrowed + (s->first - rows.first) * columns.count;
        if (!blend_rows(job, result + y * columns.count, first, columns.count, s, highest))
            return NULL;
    }
    arena_free(job->arena, narrowed);
    return (const float *)result;
}
