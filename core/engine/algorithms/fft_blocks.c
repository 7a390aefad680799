#include "core/engine/algorithms/fft_blocks.h"

#include "core/base/arith.h"
#include "core/engine/algorithms/fft_transform.h"

#include <math.h>

/* Measured, in cycles for each point of a batch. */
#define CYCLES_PER_POINT 30.0
#define CYCLES_PER_DOUBLING 3.0           /* of the number of points */
#define CYCLES_PER_UNCACHED_DOUBLING 14.0 /* beyond CACHED_BYTES */
#define CACHED_BYTES 0x1p19

enum { SIZES_PER_AXIS = 4 };

typedef struct search {
    int64_t taps[SP_MAX_RANK], outputs[SP_MAX_RANK];
    int64_t lanes, channels, images;
    double most_spectra; /* in complex numbers, so that memory grows no faster than the op */
    sp_fft_blocks trial, best;
} search;

static double cycles_per_batch(const search *s, int64_t points)
{
    double bytes = (double)(points * 2 * s->lanes) * sizeof(float);
    double uncached = fmax(log2(bytes / CACHED_BYTES), 0);
    return (double)points * (CYCLES_PER_POINT + CYCLES_PER_DOUBLING * log2((double)points) +
                             CYCLES_PER_UNCACHED_DOUBLING * uncached);
}

/* Tries each way to share a batch's blocks out among the axes. */
static void try_tiles(search *s, int64_t points)
{
    sp_fft_blocks *t = &s->trial;
    int64_t blocks[SP_MAX_RANK], room = 2 * s->lanes / t->channels;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        blocks[axis] = sp_ceil_div(s->outputs[axis], t->size[axis] - s->taps[axis] + 1);
    double batch = cycles_per_batch(s, points);
    double groups = (double)(s->images * sp_ceil_div(s->channels, t->channels));
    /* Transforming the filters takes half a batch for each vector of them. */
    double filters = (double)(s->trial.shares_filter ? 1 : sp_ceil_div(s->channels, s->lanes)) / 2;
    for (int64_t z = 1; z <= sp_min(room, blocks[SP_Z]); z++) {
        for (int64_t y = 1; y <= sp_min(room / z, blocks[SP_Y]); y++) {
            t->per_tile[SP_Z] = z;
            t->per_tile[SP_Y] = y;
            t->per_tile[SP_X] = room / z / y;
            double batches = groups;
            for (int axis = SP_Z; axis <= SP_X; axis++)
                batches *= (double)sp_ceil_div(blocks[axis], t->per_tile[axis]);
            t->cycles = (batches + filters) * batch;
            if (t->cycles < s->best.cycles)
                s->best = *t;
        }
    }
}

static void try_sizes(search *s, int axis, int64_t points)
{
    if (axis == SP_MAX_RANK) {
        if (s->trial.shares_filter || (double)points * (double)s->channels <= s->most_spectra)
            try_tiles(s, points);
        return;
    }
    int64_t size = axis == SP_X ? s->lanes : 1;
    while (size < s->taps[axis] && size <= SP_MOST_FFT_POINTS)
        size *= 2;
    for (int i = 0; i < SIZES_PER_AXIS && points * size <= SP_MOST_FFT_POINTS; i++, size *= 2) {
        s->trial.size[axis] = size;
        try_sizes(s, axis + 1, points * size);
        if (s->taps[axis] == 1 || size - s->taps[axis] + 1 >= s->outputs[axis])
            break;
    }
}

sp_fft_blocks sp_choose_fft_blocks(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int spare = SP_MAX_RANK - op->rank;
    search s = {.taps = {1, 1, 1},
                .outputs = {1, 1, 1},
                .lanes = plan->kernels->lanes,
                .channels = op->channels,
                .images = spare ? 1 : op->batch,
                .most_spectra = SP_MOST_FFT_POINTS + 2 * (double)problem->geometry.padded_count,
                .trial.shares_filter = problem->filter.group == 0 || op->channels == 1,
                .best.cycles = INFINITY};
    if (spare)
        s.outputs[spare - 1] = op->batch;
    for (int i = 0; i < op->rank; i++) {
        s.taps[spare + i] = op->axes[i].kernel;
        s.outputs[spare + i] = problem->geometry.axes[i].output;
    }
    for (s.trial.channels = 1; s.trial.channels <= s.lanes; s.trial.channels *= s.lanes)
        try_sizes(&s, SP_Z, 1);
    return s.best;
}
