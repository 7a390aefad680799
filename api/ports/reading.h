/* Tensors of any type as the numbers that they stand for, and how far two of them are apart. */
#ifndef API_PORTS_READING_H
#define API_PORTS_READING_H

#include "api/request/tensor.h"

/* The number at i is (values[i] - zero) x scale. */
typedef struct reading {
    tensor stored;       /* as it came */
    const float *values; /* its elements; a copy unless they are float32 */
    float scale, zero;
    bool is_quantized;
    /* Of the numbers that are finite. */
    double rms, deviation;
} reading;

/* `scaling` has a scale of 0 unless the tensor is quantized. */
bool reading_open(api_job *job, const tensor *t, sp_scaling scaling, reading *out);

/* Gives back the copy, if there is one. */
void reading_close(api_job *job, const reading *r);

static inline float reading_at(const reading *r, int64_t index)
{
    return (r->values[index] - r->zero) * r->scale;
}

/* Gives the numbers as a tensor of `dtype`. It shares the reading's data if that needs no change.
 */
bool reading_store(api_job *job, const reading *r, sp_dtype dtype, sp_scaling scaling, tensor *out);

/* Where the candidate has the axes of one of our tensors, whose first axis is the batch. */
typedef enum arrangement {
    AS_OURS,
    SECOND_AXIS_LAST, /* as from NCHW to NHWC */
    LAST_AXIS_SECOND,
    ARRANGEMENT_COUNT,
} arrangement;

/* Whether it orders the elements of `ours` in another way than the arrangements before it. */
bool arrangement_is_distinct(const tensor *ours, arrangement a);

static inline arrangement arrangement_invert(arrangement a)
{
    return a == AS_OURS ? a : a == SECOND_AXIS_LAST ? LAST_AXIS_SECOND : SECOND_AXIS_LAST;
}

/* Returns `ours` without data, and with its sizes in the candidate's order. */
tensor arrangement_apply(const tensor *ours, arrangement a);

/* The candidate's flat index of our element `index`. */
int64_t arrangement_locate(const tensor *ours, arrangement a, int64_t index);

/* Gives the elements of `theirs` in our order, and with the shape of `ours`. */
bool reading_rearrange(api_job *job, const reading *theirs, const tensor *ours, arrangement a,
                       reading *out);

/* Gives back what reading_rearrange() allocated. */
void reading_close_rearranged(api_job *job, const reading *theirs, const reading *rearranged);

/* A cell may be off by floor + of_value x its magnitude. */
typedef struct allowance {
    double floor, of_value;
    double rms;       /* what the root mean square of the errors may be; 0 sets no bound */
    double low, high; /* both sides are clamped to these first */
} allowance;

typedef struct distance {
    bool agrees;
    double largest, rms; /* of the errors, without the clamp */
    int64_t wrong;       /* cells beyond the allowance */
    int64_t clamped;
} distance;

/* Whether a few cells agree. The two have as many elements. */
bool reading_probe(const reading *ours, const reading *theirs, arrangement a,
                   const allowance *allowed);

/* Compares every cell of two readings that are in one order. */
bool reading_measure(api_job *job, const reading *ours, const reading *theirs,
                     const allowance *allowed, distance *out);

/* The correlation of a sample of the cells, or 0 if they are too few to tell. */
double reading_correlate(const reading *ours, const reading *theirs, arrangement a);

/* Pearson's correlation, gathered pair by pair. */
typedef struct moments {
    double count, x, y, xx, xy, yy;
} moments;

static inline void moments_add(moments *m, double x, double y)
{
    m->count++;
    m->x += x;
    m->y += y;
    m->xx += x * x;
    m->xy += x * y;
    m->yy += y * y;
}

/* NaN if either side is constant. */
double moments_correlation(const moments *m);

#endif
