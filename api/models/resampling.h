/* Resizes a photograph with antialiasing, as Pillow does. torchvision and timm resize through
 * Pillow, so this is what most published classifiers were evaluated with. */
#ifndef API_MODELS_RESAMPLING_H
#define API_MODELS_RESAMPLING_H

#include "api/request/tensor.h"

typedef enum interpolation { INTERPOLATE_BILINEAR, INTERPOLATE_BICUBIC } interpolation;

/* One axis is resized to `resized` cells, of which `count` from `first` on are kept. */
typedef struct resampled_axis {
    int64_t resized, first, count;
} resampled_axis;

typedef struct resampling {
    interpolation interpolation;
    resampled_axis rows, columns;
    bool to_gray; /* colours become their luma first */
} resampling;

/* The longest side of a photograph. It bounds the work between two checks of the job. */
enum { RESAMPLING_LONGEST_SIDE = 65535 };

/* A resampled pixel has this many samples, of which those past the photograph's are unused. */
enum { RESAMPLED_CHANNELS = 4 };

/* `photo` holds uint8 or uint16 samples as (H, W, C), with C up to 4. Returns the kept pixels, row
 * by row, as whole numbers in the same range. Returns NULL on failure. */
const float *resample(api_job *job, const tensor *photo, const resampling *how);

#endif
