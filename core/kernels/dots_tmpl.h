/* The product for very few output channels: vectors run along a pixel's inputs, and their lanes are
 * added up at the end. */
#include "core/kernels/vector.h"

enum { DOT_PIXELS = 4 };

typedef vec dot_block[DOT_PIXELS][SP_DOT_CHANNELS];

INLINE lane add_lanes(vec v)
{
    typedef lane part __attribute__((vector_size(16)));
    part parts[VECTOR_BYTES / 16];
    memcpy(parts, &v, sizeof v);
    UNROLL
    for (int i = 1; i < VECTOR_BYTES / 16; i++)
        parts[0] += parts[i];
    lane sum = parts[0][0];
    UNROLL
    for (int i = 1; i < 128 / LANE_BITS; i++)
        sum += parts[0][i];
    return sum;
}

/* The last vector of a run overlaps the one before. `uncounted` masks off the overlap. */
INLINE void dot_step(dot_block sums, const lane *const *in, int64_t at, const lane *weight,
                     int64_t weight_step, int channels, vec_bits uncounted)
{
    vec weights[SP_DOT_CHANNELS];
    UNROLL
    for (int c = 0; c < channels; c++)
        weights[c] = (vec)(uncounted & (vec_bits)load(weight + c * weight_step));
    UNROLL
    for (int i = 0; i < DOT_PIXELS; i++) {
        vec value = (vec)(uncounted & (vec_bits)load_once(in[i] + at));
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[i][c] = multiply_add(value, weights[c], sums[i][c]);
    }
}

/* Rows of the block that lie past the last pixel repeat it. */
INLINE void dot_run_block(const sp_product *p, int64_t first, int channels, vec_bits last_lanes)
{
    dot_block sums;
    const lane *in[DOT_PIXELS];
    UNROLL
    for (int i = 0; i < DOT_PIXELS; i++) {
        in[i] = (const lane *)p->in + p->pixel_in[clamp_start(first + i, 1, p->pixels)];
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[i][c] = splat(0);
    }
    for (int64_t run = 0, last = p->run_length - LANES; run < p->runs; run++) {
        const lane *weight = (const lane *)p->weights + p->run_weights[run];
        int64_t at = p->run_offsets[run];
        for (int64_t k = 0; k < last; k += LANES)
            dot_step(sums, in, at + k, weight + k, p->weight_step, channels, ~(vec_bits){0});
        dot_step(sums, in, at + last, weight + last, p->weight_step, channels, last_lanes);
    }
    UNROLL
    for (int i = 0; i < DOT_PIXELS; i++) {
        lane *out = (lane *)p->out + p->pixel_out[clamp_start(first + i, 1, p->pixels)];
        UNROLL
        for (int c = 0; c < channels; c++)
            out[c] = add_lanes(sums[i][c]) + ((const lane *)p->bias)[c];
    }
}

static void dots(const sp_product *product)
{
    const sp_product p = *product; /* a copy that no store can alias */
    vec_bits last_lanes = {0};
    for (int64_t i = -p.run_length & (LANES - 1); i < LANES; i++)
        last_lanes[i] = ~(lane_bits)0;
    for (int64_t first = 0; first < p.pixels; first += DOT_PIXELS) {
        if (p.channels == 1)
            dot_run_block(&p, first, 1, last_lanes);
        else if (p.channels == 2)
            dot_run_block(&p, first, 2, last_lanes);
        else
            dot_run_block(&p, first, SP_DOT_CHANNELS, last_lanes);
    }
}
