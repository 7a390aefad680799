/* Max and average pooling. */
#include <float.h>
#include <math.h>

#include "layer.h"

typedef float reduce_fn(const struct layer *layer, const float *input, struct pixel out,
                        long channel);

static float window_max(const struct layer *layer, const float *input, struct pixel out,
                        long channel)
{
    float best = -INFINITY;
    if (layer->bug == MAX_STARTS_AT_ZERO)
        best = 0;
    if (layer->bug == MAX_STARTS_AT_FLT_MIN)
        best = FLT_MIN; /* This is the smallest positive float, not the lowest one. */

    for (long ky = 0; ky < layer->height.kernel; ky++) {
        for (long kx = 0; kx < layer->width.kernel; kx++) {
            struct pixel in = tap_position(layer, out, ky, kx);
            bool padded = is_padding(layer, in);
            if (padded && layer->bug != MAX_PADS_WITH_ZERO)
                continue;
            float value = padded ? 0 : load_input(layer, input, in, channel);
            if (layer->bug == MAX_OF_MAGNITUDES)
                value = fabsf(value);
            if (value > best)
                best = value;
        }
    }
    return best;
}

/* In ceil mode the last window may hang over the padding. No average counts those cells. */
static bool overhangs(const struct layer *layer, struct pixel in)
{
    return in.y >= layer->height.input + layer->height.after ||
           in.x >= layer->width.input + layer->width.after;
}

static float window_average(const struct layer *layer, const float *input, struct pixel out,
                            long channel)
{
    float sum = 0;
    long count = 0;
    for (long ky = 0; ky < layer->height.kernel; ky++) {
        for (long kx = 0; kx < layer->width.kernel; kx++) {
            struct pixel in = tap_position(layer, out, ky, kx);
            if (!is_padding(layer, in)) {
                sum += load_input(layer, input, in, channel);
                count++;
            } else if (layer->count_padding && !overhangs(layer, in)) {
                count++;
            }
        }
    }
    if (layer->bug == AVERAGE_COUNTS_PADDING)
        count = layer->height.kernel * layer->width.kernel;
    if (layer->bug == AVERAGE_ASSUMES_SQUARE)
        count = layer->height.kernel * layer->height.kernel;
    return count ? sum / (float)count : 0;
}

static void pool(const struct layer *layer, const float *input, float *output, reduce_fn *reduce)
{
    for (long image = 0; image < layer->batch; image++) {
        for (long y = 0; y < layer->height.output; y++) {
            for (long x = 0; x < output_columns(layer); x++) {
                struct pixel out = {image, y, x};
                for (long channel = 0; channel < layer->out_channels; channel++)
                    output[output_index(layer, out, channel)] = reduce(layer, input, out, channel);
            }
        }
    }
}

void max_pool2d(const struct layer *layer, const float *input, float *output)
{
    pool(layer, input, output, window_max);
}

void avg_pool2d(const struct layer *layer, const float *input, float *output)
{
    pool(layer, input, output, window_average);
}
