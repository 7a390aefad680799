#include "core/engine/algorithms/fft_transform.h"

#include <assert.h>
#include <math.h>

enum {
    CACHED_BYTES = 32 << 10, /* a run that fits the first-level cache goes stage by stage */
    STEPS_PER_TWIDDLE = 32,
};

static bool add_stage(sp_plan *plan, sp_fft_transform *t, sp_fft_stage stage)
{
    float *twiddle = sp_plan_allocate(plan, 2 * (stage.radix - 1) * stage.length, sizeof(float));
    if (!twiddle)
        return false;
    assert(t->stage_count < SP_MOST_FFT_STAGES);
    stage.twiddles = twiddle;
    t->stages[t->stage_count++] = stage;
    for (int64_t i = 0; i < stage.length && sp_spend(plan->meter, STEPS_PER_TWIDDLE); i++) {
        double angle = -2 * M_PI * (double)i / (double)(stage.radix * stage.length);
        double cosine = cos(angle), sine = sin(angle), re = cosine, im = sine;
        for (int64_t power = 1; power < stage.radix; power++) {
            *twiddle++ = (float)re;
            *twiddle++ = (float)im;
            double next_re = re * cosine - im * sine;
            im = re * sine + im * cosine;
            re = next_re;
        }
    }
    return !plan->meter->stopped;
}

bool sp_fft_plan(sp_plan *plan, const int64_t size[SP_MAX_RANK], sp_fft_transform *t)
{
    *t =
        (sp_fft_transform){plan->kernels, {size[0], size[1], size[2]}, size[0] * size[1] * size[2]};
    int64_t inner = t->points;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        inner /= size[axis];
        for (int64_t length = size[axis]; length > 1;) {
            int64_t radix = length == 2 ? 2 : 4;
            length /= radix;
            if (!add_stage(plan, t, (sp_fft_stage){radix, length, inner}))
                return false;
        }
    }
    return true;
}

/* Takes the run of `count` points from `first` on through the stages from `stage` on. It goes depth
 * first, so that most stages find their points in a cache. */
static void run_stages(const sp_fft_transform *t, sp_meter *meter, float *points,
                       const sp_spectrum *spectrum, int stage, int64_t first, int64_t count)
{
    int64_t floats = 2 * t->kernels->lanes; /* in a point */
    bool is_cached = count * floats * (int64_t)sizeof(float) <= CACHED_BYTES;
    int end = is_cached ? t->stage_count : stage + 1;
    float *run = points + first * floats;
    for (int i = stage; i < end && sp_spend(meter, count); i++)
        t->kernels->fft_stage(run, count, &t->stages[i], false);
    for (int64_t done = 0, part = count / t->stages[stage].radix; !is_cached && done < count;
         done += part)
        run_stages(t, meter, points, spectrum, end, first + done, part);
    if (!spectrum || meter->stopped)
        return;
    if (is_cached)
        t->kernels->multiply_spectra(run, count,
                                     spectrum->values + first * (spectrum->is_shared ? 2 : floats),
                                     spectrum->is_shared);
    for (int i = end - 1; i >= stage && sp_spend(meter, count); i--)
        t->kernels->fft_stage(run, count, &t->stages[i], true);
}

void sp_fft_run(const sp_fft_transform *t, sp_meter *meter, float *points,
                const sp_spectrum *spectrum)
{
    run_stages(t, meter, points, spectrum, 0, 0, t->points);
}
