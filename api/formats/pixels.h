/* Decoded pixels and encoded pictures, as the formats' readers and writers share them. */
#ifndef API_FORMATS_PIXELS_H
#define API_FORMATS_PIXELS_H

#include "api/request/tensor.h"

/* Rows of interleaved samples: gray, gray and alpha, RGB or RGBA. */
typedef struct pixels {
    int64_t width, height, channels;
    sp_dtype dtype; /* uint8 or uint16 */
    const void *data;
} pixels;

/* Which colours the samples stand for. Zeroed, it means sRGB. */
typedef struct colour_space {
    text profile; /* ICC's */
    /* A PNG may have these in place of a profile. They are in units of 1/100,000, or 0. */
    uint32_t gamma, chromaticities[8];
} colour_space;

typedef enum alpha_use { ALPHA_AUTO, ALPHA_KEEP, ALPHA_FILTER, ALPHA_DROP } alpha_use;

typedef struct picture {
    const char *name;
    text file;
    pixels stored;   /* its data is NULL until decoded */
    int orientation; /* EXIF's, 1 to 8 */
    colour_space colours;
    alpha_use alpha;
    enum { OPACITY_UNKNOWN, OPACITY_FULL, OPACITY_PARTIAL } opacity;
    pixels moved_alpha; /* the output's, in one channel, if an op has moved it; else without data */
    bool (*decode)(api_job *job, const struct picture *p, void *to); /* NULL for raw pixels */
} picture;

static inline bool pixels_have_alpha(const pixels *p)
{
    return p->channels % 2 == 0;
}

/* The sample that stands for white, and for opaque. */
static inline unsigned pixels_white(const pixels *p)
{
    return p->dtype == SP_UINT8 ? UINT8_MAX : UINT16_MAX;
}

static inline unsigned pixels_sample(const pixels *p, int64_t index)
{
    return p->dtype == SP_UINT8 ? ((const uint8_t *)p->data)[index]
                                : ((const uint16_t *)p->data)[index];
}

/* Stores the nearest sample, with ties to even. The value must lie between black and white. */
static inline void pixels_store(sp_dtype dtype, void *samples, int64_t index, double value)
{
    uint16_t sample = (uint16_t)(value + 0x1p52 - 0x1p52);
    if (dtype == SP_UINT8)
        ((uint8_t *)samples)[index] = (uint8_t)sample;
    else
        ((uint16_t *)samples)[index] = sample;
}

/* An element of a tensor that is to become pixels. It is quick for the usual type. */
static inline double pixels_value_at(const tensor *t, int64_t index)
{
    if (t->dtype == SP_FLOAT32)
        return ((const float *)t->data)[index];
    sp_scalar value = tensor_at(t, index);
    char kind = sp_dtype_kind(t->dtype);
    return kind == 'f' ? value.f : kind == 'i' ? (double)value.i : (double)value.u;
}

#endif
