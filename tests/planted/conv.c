/* A direct convolution. */
#include <math.h>

#include "layer.h"

/* Keeps 8 significant bits. GCC 12 at -O2 optimizes away the usual mask of the float's bits. */
static float cut_to_bfloat16(float value)
{
    int exponent;
    float fraction = frexpf(value, &exponent);
    return ldexpf(truncf(ldexpf(fraction, 8)), exponent - 8);
}

/* `ic` counts within the group, and `oc` over all output channels. */
static long filter_index(const struct layer *layer, long ky, long kx, long ic, long oc)
{
    long height = layer->height.kernel, width = layer->width.kernel;
    long ins = layer->in_channels / layer->groups, outs = layer->out_channels;
    switch (layer->bug) {
    case FILTER_FLIPPED:
        return (((height - 1 - ky) * width + (width - 1 - kx)) * ins + ic) * outs + oc;
    case FILTER_READ_AS_OIHW:
        return ((oc * ins + ic) * height + ky) * width + kx;
    case FILTER_TAPS_TRANSPOSED:
        return ((kx * height + ky) * ins + ic) * outs + oc;
    default:
        return ((ky * width + kx) * ins + ic) * outs + oc;
    }
}

/* Returns what one input channel adds to one cell of the output. */
static float window_sum(const struct layer *layer, const float *input, const float *filter,
                        struct pixel out, long ic, long oc)
{
    float sum = 0;
    for (long ky = 0; ky < layer->height.kernel; ky++) {
        for (long kx = 0; kx < layer->width.kernel; kx++) {
            struct pixel in = tap_position(layer, out, ky, kx);
            if (is_padding(layer, in)) {
                if (layer->bug == BREAK_AT_PADDING)
                    break;
                continue;
            }
            float value = load_input(layer, input, in, input_channel(layer, ic, oc));
            float weight = filter[filter_index(layer, ky, kx, ic, oc)];
            if (layer->bug == OPERANDS_CUT_TO_BFLOAT16) {
                value = cut_to_bfloat16(value);
                weight = cut_to_bfloat16(weight);
            }
            sum += value * weight;
        }
    }
    return sum;
}

static float bias_of(const struct layer *layer, const float *bias, long oc)
{
    if (!bias || layer->bug == BIAS_FORGOTTEN)
        return 0;
    if (layer->bug == BIAS_INDEXED_WITHIN_GROUP)
        return bias[oc % (layer->out_channels / layer->groups)];
    return bias[oc];
}

static float finish(const struct layer *layer, float value)
{
    switch (layer->bug) {
    case RELU_LEFT_ON:
        return fmaxf(value, 0);
    case RELU6_LEFT_ON:
        return fminf(fmaxf(value, 0), 6);
    case RESULT_TRUNCATED:
        return truncf(value);
    default:
        return value;
    }
}

static void convolve_pixel(const struct layer *layer, const float *input, const float *filter,
                           const float *bias, float *output, struct pixel out)
{
    long ins = layer->in_channels / layer->groups, outs = layer->out_channels;
    if (layer->bug == INPUT_CHANNEL_TAIL_DROPPED)
        ins -= ins % LANES;
    if (layer->bug == OUTPUT_CHANNEL_TAIL_DROPPED)
        outs -= outs % LANES;

    float sum = 0;
    for (long oc = 0; oc < outs; oc++) {
        float offset = bias_of(layer, bias, oc);
        if (layer->bug != SUM_KEPT_BETWEEN_CHANNELS)
            sum = layer->bug == BIAS_ADDED_TWICE ? offset : 0;
        for (long ic = 0; ic < ins; ic++) {
            float part = window_sum(layer, input, filter, out, ic, oc);
            if (layer->bug == BIAS_PER_INPUT_CHANNEL)
                part += offset;
            sum = layer->bug == SUM_OVERWRITTEN ? part : sum + part;
        }
        float value = layer->bug == BIAS_PER_INPUT_CHANNEL ? sum : sum + offset;
        output[output_index(layer, out, oc)] = finish(layer, value);
    }
}

void conv2d(const struct layer *layer, const float *input, const float *filter, const float *bias,
            float *output)
{
    for (long image = 0; image < layer->batch; image++)
        for (long y = 0; y < layer->height.output; y++)
            for (long x = 0; x < output_columns(layer); x++)
                convolve_pixel(layer, input, filter, bias, output, (struct pixel){image, y, x});
}
