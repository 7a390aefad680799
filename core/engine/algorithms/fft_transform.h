/* The FFT over up to three axes, of one block in each half of each lane. */
#ifndef SP_FFT_TRANSFORM_H
#define SP_FFT_TRANSFORM_H

#include "core/engine/tiling/plan.h"

enum { SP_MOST_FFT_POINTS = 1 << 18, SP_MOST_FFT_STAGES = 12 };

typedef struct sp_fft_transform {
    const sp_kernels *kernels;
    int64_t size[SP_MAX_RANK], points; /* powers of two */
    sp_fft_stage stages[SP_MOST_FFT_STAGES];
    int stage_count;
} sp_fft_transform;

/* A filter's transform, as multiply_spectra() takes it. */
typedef struct sp_spectrum {
    const float *values;
    bool is_shared;
} sp_spectrum;

/* False means out of memory, or stopped. */
bool sp_fft_plan(sp_plan *plan, const int64_t size[SP_MAX_RANK], sp_fft_transform *t);

/* Transforms the points in place, which leaves them in a scrambled order. With a spectrum, which is
 * in that order too, it then multiplies by it and transforms back, scaling by their number. */
void sp_fft_run(const sp_fft_transform *t, sp_meter *meter, float *points,
                const sp_spectrum *spectrum);

#endif
