/* Decoded pixels and encoded pictures, as the PNG and JPEG readers and writers share them. */
#ifndef API_FORMATS_PIXELS_H
#define API_FORMATS_PIXELS_H

#include "api/request/job.h"

/* Rows of interleaved samples: gray, gray and alpha, RGB or RGBA. */
typedef struct pixels {
    int64_t width, height, channels;
    sp_dtype dtype; /* uint8 or uint16 */
    const void *data;
} pixels;

typedef enum alpha_use { ALPHA_KEEP, ALPHA_FILTER, ALPHA_DROP } alpha_use;

typedef struct picture {
    const char *name;
    text file;
    pixels stored;   /* its data is NULL until decoded */
    int orientation; /* EXIF's, 1 to 8 */
    alpha_use alpha;
    bool (*decode)(api_job *job, const struct picture *p, void *to); /* NULL for raw pixels */
} picture;

static inline bool pixels_have_alpha(const pixels *p)
{
    return p->channels % 2 == 0;
}

#endif
